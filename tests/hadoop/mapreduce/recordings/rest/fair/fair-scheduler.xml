<?xml version="1.0"?>
<allocations>
  <queue name="default"><maxResources>3072 mb, 4 vcores</maxResources><maxContainerAllocation>2048 mb, 2 vcores</maxContainerAllocation></queue>
  <queue name="eng">
    <queue name="batch"><weight>3</weight><maxRunningApps>5</maxRunningApps></queue>
    <queue name="adhoc"><minResources>1024 mb, 1 vcores</minResources><schedulingPolicy>fifo</schedulingPolicy></queue>
    <!-- Hadoop would remove it at some time after its application has ended, if it were not declared. -->
    <queue name="created"/>
  </queue>
  <queue name="teams" type="parent"/>
</allocations>
