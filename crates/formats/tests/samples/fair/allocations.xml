<allocations>
  <queue name="a" type="parent">
    <weight>2.5</weight><minResources>1024 mb, 1 vcores</minResources><maxResources>50% memory, 25% cpu</maxResources>
    <maxChildResources>memory-mb=2048, vcores=2</maxChildResources><schedulingPolicy>drf</schedulingPolicy>
    <queue name="b"><maxRunningApps>3</maxRunningApps><maxAMShare>0.3</maxAMShare><aclSubmitApps>ana staff</aclSubmitApps>
      <minSharePreemptionTimeout>5</minSharePreemptionTimeout><fairSharePreemptionThreshold>0.4</fairSharePreemptionThreshold></queue>
  </queue>
  <user name="ana"><maxRunningApps>2</maxRunningApps></user>
  <queueMaxAppsDefault>9</queueMaxAppsDefault><defaultFairSharePreemptionTimeout>60</defaultFairSharePreemptionTimeout>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="primaryGroup" create="false"/></rule>
    <rule name="default" queue="a.b"/>
  </queuePlacementPolicy>
</allocations>
