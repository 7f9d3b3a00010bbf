use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use spillway_config::{Layers, Supply, Treatment};

/// A value, as pieces of text, placeholders and the parts of logins.
fn value() -> impl Strategy<Value = String> {
    let pieces = "a| |7|true|$|$${|{|}|\"|'|\n|é|: |#|${N}|${HOME}|${A__B}|${EMPTY}|${UNSET ?? x}|${free:dollar}|\
                  ${free:token}|{{ uuid() }}|Bearer |;Pwd=hush2;|;Pwd=${N};| x://u:hush3@h | x://u:${N}@h ";
    prop::collection::vec(select(pieces.split('|').collect::<Vec<_>>()), 0..5)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_export_holds_no_secret_and_with_its_variables_means_the_same(plain in value(), secret in value()) {
        let (plain, secret) = (json!(plain), json!(secret));
        let text = format!(
            "free: {{dollar: $, token: hush1234}}\nKept:\n  Plain: {plain}\n  Password: {secret}\n  ApiKey: hush4\n  Typed: ${{N}}\n"
        );
        let folder = tempfile::tempdir().unwrap();
        let layers = |text: &str, environment: Vec<(String, String)>| {
            std::fs::write(folder.path().join("a.yaml"), text).unwrap();
            Layers { main: folder.path().join("a.yaml"), environment, ..Layers::default() }
        };
        let variables = [("N", "1234"), ("HOME", "hush5 ${N}"), ("A__B", "hush6"), ("EMPTY", "")];
        let original = layers(&text, variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        let Ok(root) = original.load() else { return Ok(()) };
        let export = original.export(&["Kept"], |_| Treatment::Usual).unwrap();
        prop_assert!(!export.yaml.contains("hush") && !export.yaml.contains("1234"), "{}", export.yaml);

        let kept = root.nearest(["Kept"]);
        let supplied = |(name, supply): (String, Supply)| {
            let value = match supply {
                Supply::Variable(variable) => variables.iter().find(|(known, _)| *known == variable).unwrap().1,
                Supply::Written(_) => {
                    let is_its_key = |key: &&str| name == format!("KEPT_{}", key.to_uppercase());
                    kept.nearest(["Plain", "Password", "ApiKey"].into_iter().find(is_its_key)).as_str().unwrap()
                }
            };
            (name, value.to_owned())
        };
        let moved = layers(&export.yaml, export.variables.into_iter().map(supplied).collect()).load().unwrap();
        prop_assert_eq!(moved.nearest(["Kept"]).to_json(), kept.to_json());
    }
}
