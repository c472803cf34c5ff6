<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.maximum-allocation-mb</name><value>4096</value></property>
  <property><name>yarn.node-labels.enabled</name><value>true</value></property>
</configuration>
