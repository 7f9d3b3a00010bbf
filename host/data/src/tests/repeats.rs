use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, symlink};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde_json::json;
use spillway_core::stage::{DataSource, Repeats};

use super::*;
use crate::Spool;
use crate::sources::{
    self, Copies, Csv, Documents, Files, Folder, Original, Replay, Shelf, Stacking, WholeFiles, Wrapping,
};

fn settings<T: DeserializeOwned>(value: serde_json::Value) -> T {
    serde_json::from_str(&value.to_string()).unwrap()
}

fn files(folder: &Path) -> Files {
    Files::new(Folder::new(settings(json!({"Path": folder}))).unwrap(), Default::default()).unwrap()
}

fn fingerprint(source: &dyn Source) -> String {
    match source.repeats().unwrap() {
        Repeats::While(fingerprint) => fingerprint,
        other => panic!("{other:?}"),
    }
}

fn set_time(path: &Path, seconds: u64) {
    File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
}

/// One of each kind of source whose items depend on the files in `folder`.
fn fingerprints(folder: &Path) -> Vec<String> {
    let lines = || DataSource::new("lines", json_lines(folder));
    let copies = settings(json!({"Count": 1, "JsonDataSourceName": "lines"}));
    let sources: [&dyn Source; 9] = [
        &json_lines(folder),
        &WholeFiles::new(files(folder), Wrapping::None),
        &Csv::new(files(folder), Default::default()).unwrap(),
        &Stacking::joined(Default::default(), vec![lines()], Wrapping::None),
        &Copies::new(Original::Schema, copies, vec![lines()]).unwrap(),
        &Replay::new(Vec::new(), vec![Documents::Files(files(folder))]),
        &Replay::new(Vec::new(), vec![Documents::Items(lines())]),
        &crate::serializers::Converted::deserialized(lines(), crate::serializers::Format::yaml()),
        &Spool::new(json_lines(folder)),
    ];
    sources.map(fingerprint).into()
}

#[test]
fn a_copy_of_small_files_passes_and_any_change_is_noticed() {
    let of = |contents: &[(&str, &str)], time| {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in contents {
            fs::write(folder.path().join(name), content).unwrap();
            set_time(&folder.path().join(name), time);
        }
        fingerprints(folder.path())
    };
    let original = of(&[("a.jsonl", "1\n2\n"), ("b.jsonl", "3\n")], 1);
    assert_eq!(of(&[("a.jsonl", "1\n2\n"), ("b.jsonl", "3\n")], 2), original);
    for changed in [
        &[("a.jsonl", "1\n2\n"), ("b.jsonl", "4\n")][..],
        &[("a.jsonl", "1\n"), ("b.jsonl", "2\n3\n")],
        &[("a.jsonl", "1\n2\n"), ("c.jsonl", "3\n")],
        &[("a.jsonl", "1\n2\n")],
    ] {
        assert!(of(changed, 1).iter().zip(&original).all(|(new, old)| new != old), "{changed:?}");
    }
}

#[test]
fn a_large_file_is_known_by_its_time_and_samples() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(5 << 30).unwrap();
    let after = |offset, time| {
        file.as_file().write_all_at(b"1", offset).unwrap();
        set_time(file.path(), time);
        fingerprint(&json_lines(file.path()))
    };
    let original = after(0, 1);
    assert_eq!(after(0, 1), original);
    let edited = after(12_345_678, 2);
    assert_ne!(edited, original);
    assert_ne!(after((5 << 30) - 1, 2), edited);
}

#[test]
fn a_mounted_config_map_is_read_once_and_passes_when_mounted_again() {
    let mount = |dated: &str| {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at(dated)).unwrap();
        fs::write(at(dated).join("a.jsonl"), "1").unwrap();
        symlink(dated, at("..data")).unwrap();
        symlink("..data/a.jsonl", at("a.jsonl")).unwrap();
        let source = WholeFiles::new(files(folder.path()), Wrapping::None);
        assert_eq!(read_all(&source, PLENTY).unwrap().len(), 1);
        fingerprints(folder.path())
    };
    assert_eq!(mount("..2026_01_01_10_00_00.1"), mount("..2026_01_02_11_00_00.2"));
}

#[test]
fn a_pipe_weakens_what_reads_it_and_is_not_read() {
    let inputs = vec![DataSource::new("piped", Spool::new(json_lines("-")))];
    let joined = Stacking::joined(Default::default(), inputs, Wrapping::None);
    assert_eq!(joined.repeats().unwrap(), Repeats::IfPipedAgain);
}

#[cfg(feature = "protobuf")]
#[test]
fn the_imports_of_a_deserializer_count() {
    use crate::serializers::{Converted, Format};

    let of = |field: &str| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.proto");
        fs::write(&path, r#"syntax = "proto3"; import "b.proto"; message A { B b = 1; }"#).unwrap();
        let import = format!(r#"syntax = "proto3"; message B {{ int32 {field} = 1; }}"#);
        fs::write(folder.path().join("b.proto"), import).unwrap();
        let format = Format::protobuf(settings(json!({"ProtoFile": path}))).unwrap();
        let none = Stacking::joined(Default::default(), Vec::new(), Wrapping::None);
        fingerprint(&Converted::deserialized(DataSource::new("none", none), format))
    };
    assert_eq!(of("x"), of("x"));
    assert_ne!(of("x"), of("y"));
}

/// A stand-in for a bucket, which counts the entries that it lists.
struct Bucket {
    objects: usize,
    e_tag: &'static str,
    listed: Arc<AtomicUsize>,
}

impl std::fmt::Display for Bucket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the bucket")
    }
}

impl Shelf for Bucket {
    fn list(&self) -> Result<sources::Entries> {
        let (listed, version) = (self.listed.clone(), Some(self.e_tag.to_owned()));
        Ok(Box::new((0..self.objects).map(move |key| {
            listed.fetch_add(1, Ordering::Relaxed);
            Ok(sources::Entry { path: key.to_string(), relative_start: 0, size: 0, version: version.clone() })
        })))
    }

    fn open(&self, _: &sources::Entry) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(io::empty()))
    }
}

#[test]
fn a_bucket_is_listed_once_for_its_fingerprint_and_its_items() {
    let read = |objects, e_tag| {
        let listed = Arc::new(AtomicUsize::new(0));
        let files = Files::new(Bucket { objects, e_tag, listed: listed.clone() }, Default::default());
        let source = WholeFiles::new(files.unwrap(), Wrapping::None);
        let repeats = source.repeats().unwrap();
        assert_eq!(read_all(&source, PLENTY).unwrap().len(), objects);
        assert_eq!(listed.load(Ordering::Relaxed), objects);
        repeats
    };
    assert_eq!(read(3, "a"), read(3, "a"));
    assert_ne!(read(3, "a"), read(3, "b"));
    assert!(matches!(read(100_005, "a"), Repeats::Unchecked(_)));
}
