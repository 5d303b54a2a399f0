//! A plain resource, described as data for the tests that cover every kind.

use gce_tests::*;

#[derive(Clone)]
pub struct Plain {
    pub program: Program,
    pub collection: &'static str,
    /// What the program refers to, each as a collection and a body.
    pub needs: Json,
    /// What only the samples refer to.
    pub samples_need: Json,
    pub samples: Json,
    pub unemulated: &'static [&'static str],
    pub update: Json,
    pub replacement: Json,
}

pub fn joined(mut first: Json, second: Json) -> Json {
    let second = second.as_object().unwrap().clone();
    first.as_object_mut().unwrap().extend(second);
    first
}

pub async fn add_all(cloud: &Cloud, fixtures: &Json) {
    for fixture in fixtures.as_array().unwrap() {
        cloud
            .add(fixture[0].as_str().unwrap(), fixture[1].clone())
            .await;
    }
}

/// Asserts that the preview of each changed program fails with the words that follow it.
pub async fn assert_refused(base: Program, cases: Json) {
    let cloud = Cloud::start().await;
    for case in cases.as_array().unwrap() {
        let preview = cloud
            .declare(base.clone().with_all(&case[0]))
            .preview()
            .await;
        let refusal = preview
            .err()
            .unwrap_or_else(|| panic!("{} passed", case[0]));
        for words in &case.as_array().unwrap()[1..] {
            assert_says!(refusal, words.as_str().unwrap());
        }
    }
}

impl Subject for Plain {
    fn program(&self) -> Program {
        self.program.clone()
    }

    async fn samples(&self, cloud: &Cloud) -> Json {
        add_all(cloud, &self.needs).await;
        add_all(cloud, &self.samples_need).await;
        let usual = json!({
            "name": [{}, "renamed"],
            "project": [{}, "other-project"],
            "region": [{}, "europe-west4"],
            "zone": [{}, "us-central1-b"],
            "description": [{}, "a note"],
            "deletionPolicy": [{}, "ABANDON"],
            "labels": [{}, { "team": "ml" }],
            "params.resourceManagerTags": [{}, { "tagKeys/1": "tagValues/2" }],
        });
        joined(usual, self.samples.clone())
    }

    fn unemulated(&self) -> &[&str] {
        self.unemulated
    }

    async fn held(&self, resource: &Resource) -> Json {
        let mut held = resource.actual().await;
        // Google shows the first by a block's presence, and the second in a list of its own.
        if let Some(group) = held.get_mut("diskConsistencyGroupPolicy") {
            group["enabled"] = true.into();
        }
        if self.collection.ends_with("instanceGroups") {
            assert_eq!(
                held["size"],
                resource.stored.state["instances"].items().len()
            );
            held["instances"] = resource.output("instances");
        }
        held
    }
}

impl Swept for Plain {
    fn program(&self) -> Program {
        self.program.clone()
    }

    fn update(&self) -> Json {
        self.update.clone()
    }

    fn replacement(&self) -> Json {
        self.replacement.clone()
    }

    async fn prepare(&self, cloud: &Cloud) {
        add_all(cloud, &self.needs).await;
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        let names = cloud.names(self.collection).await;
        names
            .iter()
            .filter(|name| name.starts_with("web-") || *name == "worker")
            .count()
    }
}

/// The two tests that every resource has.
macro_rules! covers_every_input_and_fault {
    ($subject:expr) => {
        #[test]
        fn every_input_has_its_declared_effect() {
            assert_every_input(&$subject);
        }

        #[test]
        fn it_survives_faults_at_every_request() {
            sweep(&$subject);
        }
    };
}

pub(crate) use covers_every_input_and_fault;
