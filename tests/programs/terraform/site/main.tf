terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "name" {}
variable "subnetwork" {}

resource "google_compute_instance" "web" {
  count        = 2
  name         = "${var.name}-web-${count.index}"
  machine_type = "e2-small"
  metadata     = { role = "web" }

  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface { subnetwork = var.subnetwork }
  lifecycle { ignore_changes = [attached_disk] }
}

output "vms" { value = google_compute_instance.web }
