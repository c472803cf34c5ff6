<configuration>
  <property><name>mapreduce.job.ubertask.enable</name><value>true</value></property>
</configuration>
