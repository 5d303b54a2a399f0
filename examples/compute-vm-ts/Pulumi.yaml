name: compute-vm
description: A build server with its account, data disk, schedules and group
runtime: nodejs
