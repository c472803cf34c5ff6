<?xml version="1.0"?>
<configuration>
  <!-- The simulated nodes have no addresses. -->
  <property><name>hadoop.security.token.service.use_ip</name><value>false</value></property>
</configuration>
