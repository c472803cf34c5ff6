<?xml version="1.0"?>
<configuration>
  <property><name>yarn.sls.nm.memory.mb</name><value>10240</value></property>
  <property><name>yarn.sls.nm.vcores</name><value>10</value></property>
  <property><name>yarn.sls.container.memory.mb</name><value>2048</value></property>
  <property><name>yarn.sls.am.type.mapreduce</name><value>org.apache.hadoop.yarn.sls.appmaster.MRAMSimulator</value></property>
</configuration>
