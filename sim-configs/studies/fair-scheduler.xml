<?xml version="1.0"?>
<allocations>
  <queue name="prod"><weight>60</weight></queue>
  <queue name="adhoc"><weight>40</weight></queue>
</allocations>
