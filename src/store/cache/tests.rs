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
    assert_eq!(cache.list().unwrap(), [CacheUse { kind: "boxes".into(), entries: 1, bytes: 9 }]);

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
    let path = entry_path(root.path(), "text", &0).unwrap();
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
        let file = File::options().write(true).open(entry_path(root.path(), "frames", &key).unwrap());
        file.unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(key)).unwrap();
    }
    let has = |key: u64| cache.get::<Vec<u8>>("frames", &key).is_some();
    assert!(has(0));
    cache.put("frames", &3, &vec![0u8; 1000]);
    cache.put("frames", &4, &vec![0u8; 4000]);
    assert_eq!([0, 1, 2, 3, 4].map(has), [true, false, true, true, false]);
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
