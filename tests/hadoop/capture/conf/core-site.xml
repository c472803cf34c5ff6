<?xml version="1.0"?>
<configuration>
  <property><name>hadoop.tmp.dir</name><value>${work}/tmp</value></property>
  <property><name>hadoop.security.group.mapping</name><value>org.apache.hadoop.security.NullGroupsMapping</value></property>
  <property><name>hadoop.http.filter.initializers</name><value>org.apache.hadoop.security.AuthenticationFilterInitializer</value></property>
  <property><name>hadoop.http.authentication.type</name><value>kerberos</value></property>
  <property><name>hadoop.http.authentication.kerberos.principal</name><value>HTTP/localhost@CAPTURE.TEST</value></property>
  <property><name>hadoop.http.authentication.kerberos.keytab</name><value>${work}/http.keytab</value></property>
  <property><name>hadoop.http.authentication.signature.secret.file</name><value>${work}/signature</value></property>
  <property><name>fs.example.connection</name><value>must-not-be-stored</value></property>
</configuration>
