# The same VMs as index.mjs. The benchmark sets the variables.
terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "VMS" { type = number }
variable "MACHINE_TYPE" { type = string }
variable "VERSION" { type = string }

resource "google_compute_instance" "vm" {
  count                     = var.VMS
  name                      = "vm-${count.index}"
  zone                      = "us-central1-a"
  machine_type              = var.MACHINE_TYPE
  allow_stopping_for_update = true
  labels                    = { version = var.VERSION }

  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { network = "default" }
}
