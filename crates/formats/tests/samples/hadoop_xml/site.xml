<?xml version="1.0"?>
<!DOCTYPE configuration [<!ENTITY cs "yarn.scheduler.capacity">]>
<configuration>
  <property><name>&cs;.root.queues</name><value>a,b</value><final>true</final></property>
  <property name="yarn.scheduler.capacity.root.a.capacity" value="${share}"/>
  <property><name>share</name><value>${env.SHARE:-40}</value><source>core-site.xml</source></property>
  <property><name>&cs;.root.b.capacity</name><value><![CDATA[60]]></value></property>
  <property><name>&cs;.root.b.maximum-capacity</name><value>80</value></property>
  <property><name>&cs;.root.b.user-limit-factr</name><value>2</value></property>
  <property><name>&cs;.root.b.queues</name><value>c</value></property>
  <property><name>&cs;.root.b.c.capacity</name><value>3w</value></property>
  <property><name>&cs;.root.a.maximum-allocation</name><value>memory-mb=4Gi,vcores=2</value></property>
  <property><name>&cs;.queue-mappings</name><value>u:%user:a,g:staff:root.b.c</value></property>
  <property><name>mapred.child.java.opts</name><value>-Xmx2g</value></property>
  <property><name>dfs.blocksize</name><value>64m</value></property>
</configuration>
