<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>yarnsim</groupId>
    <artifactId>hadoop-harnesses</artifactId>
    <version>1</version>
  </parent>
  <artifactId>sls-harness</artifactId>
  <description>Runs Hadoop's Scheduler Load Simulator</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-sls</artifactId>
      <version>${hadoop.version}</version>
      <exclusions>
        <exclusion>
          <groupId>org.apache.hadoop</groupId>
          <artifactId>hadoop-rumen</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- SLS needs its interfaces to load, but reads an SLS trace without it. Its 3.4.3 did not resolve. -->
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-rumen</artifactId>
      <version>3.4.2</version>
    </dependency>
    <!-- SLS expects a Hadoop installation to provide the ResourceManager. -->
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-minicluster</artifactId>
      <version>${hadoop.version}</version>
    </dependency>
  </dependencies>
</project>
