module vm-and-tpu

go 1.25

require pulumi-gce/sdk/go v0.1.0

replace pulumi-gce/sdk/go => ./pulumi-gce
