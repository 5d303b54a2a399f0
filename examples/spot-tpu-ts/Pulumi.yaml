name: spot-tpu
description: A Spot TPU that takes the first zone with capacity
runtime: nodejs
