<allocations>
  <queueMaxAppsDefault>3</queueMaxAppsDefault>
  <queue name="root">
    <queue name="a"><maxRunningApps>15</maxRunningApps></queue>
  </queue>
</allocations>
