<configuration>
  <property name="yarn.scheduler.capacity.root.queues" value="a"/>
  <property name="yarn.scheduler.capacity.root.a.capacity" value="[memory=10Gi,vcores=4]"/>
  <property name="yarn.scheduler.capacity.root.a.auto-create-child-queue.enabled" value="true"/>
  <property name="yarn.scheduler.capacity.root.a.leaf-queue-template.capacity" value="[memory=1024,vcores=1]"/>
  <property name="yarn.resourcemanager.scheduler.monitor.enable" value="true"/>
</configuration>
