<?xml version="1.0"?>
<configuration>
  <property><name>yarn.resourcemanager.scheduler.class</name><value>org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler</value></property>
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>4096</value></property>
  <property><name>yarn.nodemanager.resource.cpu-vcores</name><value>8</value></property>
  <property><name>yarn.scheduler.maximum-allocation-mb</name><value>4096</value></property>
  <property><name>yarn.nm.liveness-monitor.expiry-interval-ms</name><value>12000</value></property>
  <property><name>yarn.client.nodemanager-connect.max-wait-ms</name><value>23000</value></property>
  <property><name>yarn.client.nodemanager-connect.retry-interval-ms</name><value>4000</value></property>
</configuration>
