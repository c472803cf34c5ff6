<?xml version="1.0"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.application.classpath</name><value>${env.CLASSPATH}</value></property>
  <property><name>yarn.app.mapreduce.am.staging-dir</name><value>${work}/staging</value></property>
  <property><name>mapreduce.jobhistory.address</name><value>localhost:10020</value></property>
  <property><name>mapreduce.jobhistory.http.policy</name><value>HTTPS_ONLY</value></property>
  <property><name>mapreduce.jobhistory.webapp.https.address</name><value>localhost:19890</value></property>
</configuration>
