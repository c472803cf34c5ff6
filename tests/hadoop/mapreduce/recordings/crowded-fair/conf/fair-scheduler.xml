<?xml version="1.0"?>
<allocations>
  <queue name="batch"><weight>3</weight></queue>
  <queue name="adhoc"><weight>2</weight></queue>
  <queueMaxAMShareDefault>0.3</queueMaxAMShareDefault>
</allocations>
