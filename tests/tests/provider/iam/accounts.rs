use gce_tests::*;

const EMAIL: &str = "trainer@test-project.iam.gserviceaccount.com";

fn account() -> Program {
    Program::new("gce:serviceaccount/account:Account", json!({}))
}

fn trainer() -> Program {
    account().with("accountId", "trainer")
}

#[tokio::test(start_paused = true)]
async fn a_new_account_can_be_used_at_once() {
    for status in [403, 404] {
        let cloud = Cloud::start().await;
        cloud
            .fault(json!({ "kind": "slowServiceAccount", "seconds": 70, "status": status }))
            .await;
        let run = Run::start(&cloud).await.unwrap();
        let mut made = cloud.declare(trainer());
        let mut users = [instance().with("serviceAccount.scopes", json!([])), tpu()]
            .map(|user| cloud.declare(user.with("serviceAccount.email", EMAIL)));
        // The users start as soon as Google has taken the account, which is sooner than the engine would.
        let using = async {
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            let [vm, node] = &mut users;
            let (vm, node) = tokio::join!(vm.up_in(&run), node.up_in(&run));
            vm.and(node)
        };
        let (created, used) = tokio::join!(made.up_in(&run), using);
        created.and(used).unwrap();
        assert!(cloud.requests_for("instances.insert").await.len() > 1);
        assert_eq!(users[0].output("serviceAccount.email"), EMAIL);
    }
}

#[tokio::test(start_paused = true)]
async fn its_address_is_known_in_the_preview_and_every_id_form_imports() {
    let mut made = Cloud::start()
        .await
        .declare(trainer().with("disabled", true));
    assert_eq!(
        made.up().await.unwrap().outputs["member"].str(),
        format!("serviceAccount:{EMAIL}")
    );
    assert_eq!(made.actual().await["disabled"], true);
    let id = made.id().to_owned();
    for form in [id.clone(), format!("{PROJECT}/{EMAIL}"), EMAIL.into()] {
        made.import(&form).await.unwrap();
        assert_eq!(made.id(), id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_project_number_is_looked_up_for_the_address() {
    let cloud = Cloud::start().await;
    cloud.configure("project", cloud.project_number().await);
    let mut made = cloud.create(trainer()).await;
    assert_eq!(made.output("email"), EMAIL);
    made.assert_settled().await;
}

#[tokio::test(start_paused = true)]
async fn an_existing_account_is_taken_only_on_request() {
    let cloud = Cloud::start().await;
    cloud.create(trainer()).await;
    let mut second = Resource::new(
        cloud.clone(),
        "second",
        trainer().with("displayName", "Trainer"),
    );
    assert_says!(second.up().await.unwrap_err(), "pulumi import");
    second
        .set("createIgnoreAlreadyExists", true)
        .up()
        .await
        .unwrap();
    assert_eq!(second.actual().await["displayName"], "Trainer");
}

#[tokio::test(start_paused = true)]
async fn a_bad_account_id_fails_the_preview() {
    let cloud = Cloud::start().await;
    for (id, expected) in [("ci", "must have 6 to 30"), ("Build_Bot", "lower-case")] {
        assert_says!(
            cloud
                .declare(account().with("accountId", id))
                .preview()
                .await
                .unwrap_err(),
            "accountId is",
            expected
        );
    }
}

pub struct Account;

impl Subject for Account {
    fn program(&self) -> Program {
        account()
    }

    async fn samples(&self, _cloud: &Cloud) -> Json {
        json!({
            "accountId": [{}, "builder"],
            "project": [{}, "other-project"],
            "displayName": [{}, "Builder"],
            "description": [{}, "Builds images"],
            "deletionPolicy": [{}, "ABANDON"],
        })
    }
}

impl Swept for Account {
    fn program(&self) -> Program {
        account()
    }

    fn naming(&self) -> Json {
        json!({ "accountId": "trainer" })
    }

    fn updates(&self) -> Json {
        json!([[{}, { "displayName": "Trainer", "disabled": true }]])
    }

    fn replacement(&self) -> Json {
        json!({ "project": "other-project" })
    }

    async fn count(&self, cloud: &Cloud) -> usize {
        let mut count = 0;
        for project in [PROJECT, "other-project"] {
            let list = cloud
                .get(&format!("projects/{project}/serviceAccounts"))
                .await;
            let accounts = list["accounts"].as_array().into_iter().flatten();
            count += accounts
                .filter(|account| account["email"].as_str().unwrap().contains(".iam."))
                .count();
        }
        count
    }
}

#[test]
fn each_input_has_the_effect_that_it_declares() {
    assert_every_input(&Account);
}
