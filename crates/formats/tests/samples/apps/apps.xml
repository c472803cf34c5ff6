<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<apps><app><id>application_1709280000000_0007</id><user>ana</user><name>daily, late</name><queue>default</queue>
<state>FINISHED</state><finalStatus>SUCCEEDED</finalStatus><startedTime>1709285400100</startedTime>
<finishedTime>1709285500100</finishedTime><amHostHttpAddress>node-1:8042</amHostHttpAddress>
<memorySeconds>921600</memorySeconds><vcoreSeconds>300</vcoreSeconds></app></apps>
