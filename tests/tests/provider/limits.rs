use gce_tests::*;

#[tokio::test(start_paused = true)]
async fn oversized_input_is_refused_with_its_limit() {
    let keys = |count: usize| {
        (0..count)
            .map(|index| (format!("k{index}"), json!("v")))
            .collect::<Json>()
    };
    let cases = [
        ("metadata", nested_maps(30), "metadata.a must be a string"),
        (
            "metadata",
            nested_maps(40),
            "nested more than 30 levels deep",
        ),
        (
            "metadata",
            keys(60_000),
            "the limit is 50000: make metadata smaller",
        ),
        (
            "metadata.big",
            json!("x".repeat(300_000)),
            "Google allows 262144",
        ),
        (
            "description",
            json!("x".repeat(5 << 20)),
            "the limit is 4194304: make description smaller",
        ),
        (
            "description",
            json!("x".repeat(17 << 20)),
            "the limit is: 16777216 bytes",
        ),
        (
            "attachedDisks",
            many_disks(4000),
            "attachedDisks has 4000 disks; Google allows 127",
        ),
        (
            "attachedDisks",
            many_disks(6000),
            "has 6000 items; the limit is 5000",
        ),
        (
            "scheduling",
            keys(40_000),
            "39950 more problems are not shown",
        ),
    ];
    let cloud = Cloud::start().await;
    for (path, value, words) in cases {
        let refusal = cloud
            .declare(instance().with(path, value))
            .preview()
            .await
            .unwrap_err();
        assert_says!(refusal, words);
        assert!(refusal.message.len() < 10_000);
    }
    let roles = (0..1001)
        .map(|index| (format!("roles/r{index}"), json!(["user:a@example.com"])))
        .collect::<Json>();
    let mut component = Component::new(
        &cloud,
        example("components/computeVm:ComputeVm").with("iam", roles),
    );
    assert_says!(component.preview().await.unwrap_err(), "the limit is 1000");
}
