<?xml version="1.0"?>
<configuration>
  <property><name>ssl.server.keystore.location</name><value>${work}/server.p12</value></property>
  <property><name>ssl.server.keystore.type</name><value>pkcs12</value></property>
  <property><name>ssl.server.keystore.password</name><value>for-this-test</value></property>
</configuration>
