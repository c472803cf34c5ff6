<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>eng,teams,default</value></property>
  <property><name>yarn.scheduler.capacity.root.accessible-node-labels.gpu.capacity</name><value>100</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.default.maximum-capacity</name><value>75</value></property>
  <property><name>yarn.scheduler.capacity.root.default.accessible-node-labels</name><value>gpu</value></property>
  <property><name>yarn.scheduler.capacity.root.default.accessible-node-labels.gpu.capacity</name><value>100</value></property>
  <property><name>yarn.scheduler.capacity.root.default.ordering-policy</name><value>fair</value></property>
  <property><name>yarn.scheduler.capacity.root.default.acl_submit_applications</name><value>ann ops</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.adhoc.maximum-application-lifetime</name><value>86400</value></property>
  <property><name>yarn.scheduler.capacity.root.default.maximum-allocation-mb</name><value>2048</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.auto-create-child-queue.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.leaf-queue-template.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.queues</name><value>batch,adhoc</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.auto-queue-creation-v2.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.auto-queue-creation-v2.leaf-template.capacity</name><value>4w</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.batch.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.batch.user-limit-factor</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.batch.max-parallel-apps</name><value>5</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.adhoc.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.adhoc.state</name><value>STOPPED</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.adhoc.priority</name><value>2</value></property>
  <property><name>yarn.scheduler.capacity.root.eng.adhoc.default-node-label-expression</name><value>gpu</value></property>
</configuration>
