<?xml version="1.0"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.map.speculative</name><value>false</value></property>
  <property><name>mapreduce.reduce.speculative</name><value>false</value></property>
  <property><name>mapreduce.map.memory.mb</name><value>3072</value></property>
  <property><name>mapreduce.reduce.memory.mb</name><value>3072</value></property>
</configuration>
