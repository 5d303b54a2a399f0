terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  project = "witness"
  region  = "us-central1"
  zone    = "us-central1-a"
}

variable "changed" { default = false }
variable "machine_type" { default = "n2-standard-2" }
variable "status" { default = "RUNNING" }

resource "google_compute_network" "net" {
  name                    = "net"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "sub" {
  name          = "sub"
  network       = google_compute_network.net.id
  ip_cidr_range = "10.7.0.0/24"

  private_ip_google_access = var.changed
}

resource "google_compute_firewall" "ssh" {
  name          = "ssh"
  network       = google_compute_network.net.id
  source_ranges = ["192.0.2.0/24"]

  allow {
    protocol = "tcp"
    ports    = var.changed ? ["22", "8000-8080"] : ["22"]
  }
}

resource "google_compute_address" "web" {
  name = "web"
}

resource "google_compute_disk" "data" {
  name   = "data"
  type   = "pd-balanced"
  size   = var.changed ? 30 : 20
  labels = { use = var.changed ? "logs" : "data" }
}

resource "google_service_account" "web" {
  account_id = "web-server"
}

resource "google_compute_instance" "web" {
  name           = "web"
  machine_type   = var.machine_type
  desired_status = var.status
  description    = var.changed ? "after" : "before"
  tags           = var.changed ? ["web", "admin"] : ["web"]
  labels         = { team = var.changed ? "ml" : "web" }
  metadata       = { role = var.changed ? "worker" : "login" }

  allow_stopping_for_update = true

  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
    }
  }

  attached_disk {
    source = google_compute_disk.data.id
  }

  network_interface {
    subnetwork = google_compute_subnetwork.sub.id

    access_config {
      nat_ip = var.changed ? google_compute_address.web.address : null
    }

    alias_ip_range {
      ip_cidr_range = var.changed ? "10.7.0.32/28" : "10.7.0.16/28"
    }
  }

  scheduling {
    automatic_restart = !var.changed
  }

  service_account {
    email  = google_service_account.web.email
    scopes = ["cloud-platform"]
  }
}

resource "google_compute_instance_iam_member" "login" {
  instance_name = google_compute_instance.web.name
  role          = "roles/compute.osLogin"
  member        = google_service_account.web.member
}

resource "google_compute_instance_group" "web" {
  name      = "web"
  instances = [google_compute_instance.web.self_link]
}

resource "google_compute_instance_template" "spot" {
  name         = "spot"
  machine_type = "e2-small"

  disk {
    source_image = "debian-cloud/debian-12"
  }

  network_interface {
    subnetwork = google_compute_subnetwork.sub.id
  }

  scheduling {
    provisioning_model          = "SPOT"
    preemptible                 = true
    automatic_restart           = false
    instance_termination_action = "STOP"
  }
}
