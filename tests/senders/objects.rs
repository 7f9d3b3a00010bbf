//! What the two senders of named objects share: their names under shards and resumes.

use crate::job::Job;
use crate::resuming::{in_three_shards, kill_unanswered, resume_to_the_end};
use crate::target::{Item, Remote};

const ITEMS: usize = 100;

/// Makes a test of each case in this file, for one store.
macro_rules! object_cases {
    ($store:ty) => {
        $crate::objects::object_cases!($store: shards_share_one_series, a_resume_gives_the_names_of_an_unbroken_run,
            a_resent_key_that_may_not_be_replaced_does_not_stop_the_run);
    };
    ($store:ty: $($case:ident),+) => {
        $(#[test]
        fn $case() {
            $crate::objects::$case::<$store>();
        })+
    };
}
pub(crate) use object_cases;

/// A bucket or a folder.
pub trait Store: Remote {
    /// An empty one, whose sender has these further keys.
    fn with_settings(settings: &str) -> Self;

    /// Every name that is there, short ones first, with its body.
    fn objects(&self) -> Vec<(String, Vec<u8>)>;
}

/// Checks that item 0 is object `0` and so on, and that there is nothing else.
#[track_caller]
fn holds_the_series(store: &impl Store) {
    let (names, bodies): (Vec<_>, Vec<_>) = store.objects().into_iter().unzip();
    assert_eq!(names, Vec::from_iter((0..ITEMS).map(|number| number.to_string())));
    for (number, body) in bodies.iter().enumerate() {
        assert!(
            body.starts_with(format!(r#"{{"id":{number},"#).as_bytes()),
            "object {number} is another item"
        );
    }
}

pub fn shards_share_one_series<S: Store>() {
    for settings in ["", "Overwrite: true"] {
        let store = S::with_settings(settings);
        in_three_shards(&store, Item::many(ITEMS));
        holds_the_series(&store);
    }
}

pub fn a_resume_gives_the_names_of_an_unbroken_run<S: Store>() {
    for settings in ["", "Overwrite: true"] {
        let store = S::with_settings(settings);
        let proxy = store.proxy();
        // The clock makes a resent item differ from the one that is stored.
        let job = Job::new(&store.yaml_via(&proxy.address()), Item::many(ITEMS))
            .with(r#"Filters: [{Reshape: {Body: {id: "{{ id }}", text: "{{ text }}", at: "{{ now() }}"}}}]"#);
        kill_unanswered(&job, &proxy);
        let run = job.resume().exits(0);
        assert!(run.count("confirmed") == ITEMS && run.count("resent") > 0, "{}", run.summary);
        holds_the_series(&store);
    }
}

pub fn a_resent_key_that_may_not_be_replaced_does_not_stop_the_run<S: Store>() {
    let store = S::with_settings("Overwrite: false");
    let proxy = store.proxy();
    let items = (0..ITEMS).map(|id| Item::numbered(id).with("Storage.Key", id.to_string())).collect();
    let job = Job::new(&store.yaml_via(&proxy.address()), items);
    kill_unanswered(&job, &proxy);
    resume_to_the_end(&job, &store);
    holds_the_series(&store);
}
