<?xml version="1.0"?>
<configuration>
  <property><name>mini-cluster.nodes</name><value>2</value></property>
  <property><name>yarn.nodemanager.container-executor.class</name><value>yarnsim.mapreduce.PinnedExecutor</value></property>
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>4096</value></property>
  <property><name>yarn.nodemanager.resource.cpu-vcores</name><value>8</value></property>
  <property><name>yarn.scheduler.maximum-allocation-mb</name><value>2048</value></property>
</configuration>
