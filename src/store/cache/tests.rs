use std::time::Duration;

use super::*;

#[test]
fn values_are_found_by_kind_and_key() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), 1 << 20);
    assert_eq!(cache.get_or("boxes", &("clip", 1), || Ok(vec![0.5f32])).unwrap(), [0.5]);
    assert_eq!(cache.get_or("boxes", &("clip", 1), || Ok(vec![9f32])).unwrap(), [0.5]);
    assert_eq!(cache.get::<Vec<f32>>("boxes", &("clip", 2)), None);
    assert_eq!(cache.get::<Vec<f32>>("tracks", &("clip", 1)), None);
    assert_eq!(cache.list().unwrap(), [CacheUse { kind: "boxes".into(), entries: 1, bytes: 24 }]);

    let notes = root.path().join("boxes/notes.txt");
    fs::write(&notes, "mine").unwrap();
    cache.clear().unwrap();
    assert!(cache.list().unwrap().is_empty() && notes.exists());
}

#[test]
fn any_damage_is_a_miss() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), 1 << 20);
    cache.put("text", &0, "some value");
    let path = entry_path(root.path(), "text", &(cache.code, 0)).unwrap();
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped[..], &whole[..at]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.get::<String>("text", &0), None);
        }
    }
    cache.get_or("text", &0, || Ok("again".to_owned())).unwrap();
    assert_eq!(cache.get::<String>("text", &0).unwrap(), "again");
}

#[test]
fn the_least_recently_used_go_first() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), 3500);
    for key in 0..3 {
        cache.put("frames", &key, &vec![0u8; 1000]);
        let file =
            File::options().write(true).open(entry_path(root.path(), "frames", &(cache.code, key)).unwrap());
        file.unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(key)).unwrap();
    }
    let has = |key: u64| cache.get::<Vec<u8>>("frames", &key).is_some();
    assert!(has(0));
    cache.put("frames", &3, &vec![0u8; 1000]);
    cache.put("frames", &4, &vec![0u8; 4000]);
    assert_eq!([0, 1, 2, 3, 4].map(has), [true, false, true, true, false]);
}

#[test]
fn small_entries_outlast_large_ones_that_came_later() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), 35_000);
    let age = |kind, key: u64, hours: u64| {
        let file =
            File::options().write(true).open(entry_path(root.path(), kind, &(cache.code, key)).unwrap());
        file.unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
    };
    cache.put("tracks", &0, "dear");
    age("tracks", 0, 9);
    for key in 0..8 {
        cache.put("frames", &key, &vec![0u8; 10_000]);
        age("frames", key, 8 - key);
    }
    assert!(cache.get::<String>("tracks", &0).is_some() && cache.get::<Vec<u8>>("frames", &0).is_none());
}

#[test]
fn rival_writers_stay_under_the_limit() {
    let root = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let cache = Cache::open(root.path(), 20_000);
                for key in 0..100u8 {
                    assert_eq!(cache.get_or("frames", &key, || Ok(vec![key; 999])).unwrap(), [key; 999]);
                }
            });
        }
    });
    assert!((10_000..=20_000).contains(&Cache::open(root.path(), 0).list().unwrap()[0].bytes));
}

#[test]
fn a_cache_that_cannot_write_still_computes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for cache in [Cache::off(), Cache::open(file.path().join("cache"), 1000)] {
        assert_eq!(cache.get_or("number", &0, || Ok(1)).unwrap(), 1);
        assert_eq!(cache.get_or("number", &0, || Ok(2)).unwrap(), 2);
    }
}

#[test]
fn clearing_and_eviction_take_only_what_referent_wrote() {
    let root = tempfile::tempdir().unwrap();
    let hash = sha256_hex("a picture");
    let graph = "detr-0123456789abcdef";
    let theirs = [
        ".tally".to_owned(),
        "train.csv".into(),
        "splits/train.csv".into(),
        "notes/.draft-letter".into(),
        format!("blobs/{hash}"),
        format!("frames/{hash}"),
        format!("deep/{hash}/file"),
        "mine-0123456789abcdef/graph.onnx".into(),
        "mine-0123456789abcdef/notes.txt".into(),
    ];
    let ours = [
        format!("{graph}/graph.onnx"),
        format!("{graph}/detr.weights"),
        format!(".building-{graph}/graph.onnx"),
    ];
    let write =
        |name: &String, bytes: &[u8]| crate::store::write_atomic(&root.path().join(name), bytes).unwrap();
    theirs.iter().chain(&ours).for_each(|name| write(name, b"a picture"));
    let first_release = format!("shots/{hash}");
    write(&first_release, &[&b"old"[..], &crc32fast::hash(b"old").to_le_bytes()].concat());
    let long_ago = SystemTime::UNIX_EPOCH;
    File::options()
        .write(true)
        .open(root.path().join(&first_release))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();

    let cache = Cache::open(root.path(), 2500);
    (0..5).for_each(|key| cache.put("frames", &key, &vec![0u8; 1000]));
    assert!(matches!(&cache.list().unwrap()[..], [used] if used.entries == 2));
    clear_prepared(root.path()).unwrap();
    assert!(cache.list().unwrap().is_empty());
    for name in theirs {
        assert_eq!(fs::read(root.path().join(&name)).unwrap(), b"a picture", "{name}");
    }
    assert!(ours.iter().chain([&first_release]).all(|name| !root.path().join(name).exists()));
}

#[test]
fn a_value_is_not_served_to_other_code_than_computed_it() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(folder.path(), 1 << 20);
    cache.of_code("before").put("kind", &"key", &1_u8);
    let read = |cache: &Cache| cache.get::<u8>("kind", &"key");
    assert_eq!([&cache.of_code("before"), &cache.of_code("after"), &cache].map(read), [Some(1), None, None]);
}
