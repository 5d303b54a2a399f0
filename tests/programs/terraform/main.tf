# One of each kind that we serve and that Terraform's provider can make on the emulator.
terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  project = "test-project"
  region  = "us-central1"
  zone    = "us-central1-a"
}

module "site" {
  source     = "./site"
  for_each   = toset(["eu", "us"])
  name       = each.key
  subnetwork = google_compute_subnetwork.office.id
}

resource "terraform_data" "not_served" { input = "hunter2" }

resource "google_compute_network" "office" {
  name                    = "office"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "office" {
  name          = "office"
  network       = google_compute_network.office.id
  ip_cidr_range = "10.9.0.0/20"
}

resource "google_compute_firewall" "ping" {
  name          = "ping"
  network       = google_compute_network.office.id
  source_ranges = ["192.0.2.0/24"]
  allow { protocol = "icmp" }
}

resource "google_compute_route" "out" {
  name             = "out"
  network          = google_compute_network.office.id
  dest_range       = "198.51.100.0/24"
  next_hop_gateway = "default-internet-gateway"
}

resource "google_compute_router" "egress" {
  name    = "egress"
  network = google_compute_network.office.id
}

resource "google_compute_router_nat" "all" {
  name                               = "all"
  router                             = google_compute_router.egress.name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
}

resource "google_compute_address" "front" { name = "front" }

resource "google_compute_http_health_check" "legacy" { name = "legacy" }

resource "google_compute_target_pool" "pool" {
  name          = "pool"
  health_checks = [google_compute_http_health_check.legacy.name]
}

resource "google_compute_forwarding_rule" "front" {
  name       = "front"
  port_range = "80"
  ip_address = google_compute_address.front.address
  target     = google_compute_target_pool.pool.id
}

resource "google_compute_region_backend_service" "inner" {
  name          = "inner"
  health_checks = [google_compute_region_health_check.ready.id]
}

resource "google_compute_resource_policy" "daily" {
  name = "daily"
  snapshot_schedule_policy {
    schedule {
      daily_schedule {
        days_in_cycle = 1
        start_time    = "03:00"
      }
    }
  }
}

resource "google_compute_disk" "data" {
  name = "data"
  size = 20
}

resource "google_compute_disk" "golden" {
  name = "golden"
  size = 20
}

resource "google_compute_region_disk" "data" {
  name          = "mirrored"
  size          = 200
  replica_zones = ["us-central1-a", "us-central1-b"]
}

resource "google_compute_image" "base" {
  name        = "base"
  source_disk = google_compute_disk.golden.id
}

resource "google_compute_snapshot" "before" {
  name        = "before"
  source_disk = google_compute_disk.golden.name
}

resource "google_compute_attached_disk" "data" {
  disk     = google_compute_disk.data.id
  instance = module.site["eu"].vms[0].id
}

resource "google_compute_instance_from_template" "canary" {
  name                     = "canary"
  source_instance_template = google_compute_instance_template.worker.self_link
}

resource "google_compute_instance_group" "pets" {
  name      = "pets"
  instances = module.site["us"].vms[*].self_link
}

resource "google_compute_resize_request" "more" {
  name                   = "more"
  instance_group_manager = google_compute_instance_group_manager.group["batch"].name
  resize_by              = 1
}

resource "google_compute_project_metadata_item" "login" {
  key   = "enable-oslogin"
  value = "TRUE"
}

resource "google_project_service" "storage" { service = "storage.googleapis.com" }

resource "google_service_account" "builder" { account_id = "builder" }

resource "google_service_account_key" "builder" { service_account_id = google_service_account.builder.name }

resource "google_service_account_iam_member" "ada" {
  service_account_id = google_service_account.builder.name
  role               = "roles/iam.serviceAccountUser"
  member             = "user:ada@example.com"
}

resource "google_project_iam_member" "logs" {
  project = "test-project"
  role    = "roles/logging.logWriter"
  member  = google_service_account.builder.member
}

resource "google_compute_instance_iam_member" "ada" {
  instance_name = module.site["eu"].vms[0].name
  role          = "roles/compute.osLogin"
  member        = "user:ada@example.com"
  condition {
    title      = "until 2030"
    expression = "request.time < timestamp('2030-01-01T00:00:00Z')"
  }
}

resource "google_compute_instance_iam_binding" "login" {
  instance_name = module.site["eu"].vms[1].name
  role          = "roles/compute.osLogin"
  members       = ["user:ada@example.com"]
}

resource "google_compute_instance_iam_policy" "all" {
  instance_name = module.site["us"].vms[0].name
  policy_data   = jsonencode({ bindings = [{ role = "roles/compute.osLogin", members = ["user:ada@example.com"] }] })
}

resource "google_tags_location_tag_binding" "web" {
  location  = "us-central1-a"
  parent    = "//compute.googleapis.com/projects/test-project/zones/us-central1-a/instances/${module.site["us"].vms[1].instance_id}"
  tag_value = "tagValues/123"
}

resource "google_compute_instance_template" "worker" {
  name         = "worker"
  machine_type = "n2-standard-2"
  disk { source_image = "debian-cloud/debian-12" }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
  reservation_affinity { type = "NO_RESERVATION" }
}

resource "google_compute_instance_group_manager" "group" {
  for_each           = toset(["scaled", "brokers", "batch"])
  name               = each.key
  base_instance_name = each.key
  version { instance_template = google_compute_instance_template.worker.self_link }
  instance_lifecycle_policy { default_action_on_failure = "DO_NOTHING" }
}

resource "google_compute_autoscaler" "scaled" {
  name   = "scaled"
  target = google_compute_instance_group_manager.group["scaled"].id
  autoscaling_policy {
    min_replicas = 0
    max_replicas = 3
    cpu_utilization { target = 0.5 }
  }
}

resource "google_compute_per_instance_config" "broker" {
  instance_group_manager = google_compute_instance_group_manager.group["brokers"].name

  name = "broker"
  preserved_state { metadata = { number = "1" } }
}

resource "google_compute_health_check" "ready" {
  name = "ready"
  tcp_health_check { port = 80 }
}

resource "google_compute_disk_resource_policy_attachment" "daily" {
  name = google_compute_resource_policy.daily.name
  disk = google_compute_disk.data.name
}

resource "google_compute_region_instance_template" "worker" {
  name         = "worker"
  machine_type = "n2-standard-2"
  disk { source_image = "debian-cloud/debian-12" }
  network_interface { network = "default" }
  scheduling { on_host_maintenance = "TERMINATE" }
  reservation_affinity { type = "NO_RESERVATION" }
}

resource "google_compute_region_instance_group_manager" "group" {
  for_each           = toset(["scaled", "brokers"])
  name               = each.key
  base_instance_name = each.key
  version { instance_template = google_compute_region_instance_template.worker.self_link }
  instance_lifecycle_policy { default_action_on_failure = "DO_NOTHING" }

  distribution_policy_target_shape = "ANY_SINGLE_ZONE"
  update_policy {
    type                         = "OPPORTUNISTIC"
    minimal_action               = "REPLACE"
    instance_redistribution_type = "NONE"
    max_unavailable_fixed        = 3
  }
}

resource "google_compute_region_autoscaler" "scaled" {
  name   = "scaled"
  target = google_compute_region_instance_group_manager.group["scaled"].id
  autoscaling_policy {
    min_replicas = 0
    max_replicas = 3
    cpu_utilization { target = 0.5 }
  }
}

resource "google_compute_region_per_instance_config" "broker" {
  region_instance_group_manager = google_compute_region_instance_group_manager.group["brokers"].name

  name = "regional-broker"
  preserved_state { metadata = { number = "1" } }
}

resource "google_compute_region_health_check" "ready" {
  name = "ready"
  tcp_health_check { port = 80 }
}

resource "google_compute_region_disk_resource_policy_attachment" "daily" {
  name = google_compute_resource_policy.daily.name
  disk = google_compute_region_disk.data.name
}
