//! Times, rates and boxes, read as people type them.

/// Seconds, from `90`, `1:30`, `00:01:30,500`, `0.2s` or `1m30s`.
pub fn seconds(text: &str) -> Result<f64, &'static str> {
    let text = text.trim().to_lowercase();
    let with_units = || Some(humantime::parse_duration(&text).ok()?.as_secs_f64());
    let seconds = text.parse().ok().or_else(|| on_a_clock(&text)).or_else(with_units);
    seconds.ok_or("expected a time from the start, such as 90, 1:30, 0:01:30.5 or 0.2s")
}

/// `M:SS` or `H:MM:SS`, where the seconds may have a fraction after a point or, as in subtitles, a comma.
fn on_a_clock(text: &str) -> Option<f64> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts =
        whole.split(':').map(|part| part.parse::<u32>().ok().filter(|_| is_digits(part)).map(u64::from));
    let whole = match parts.collect::<Option<Vec<_>>>()?[..] {
        [minutes, seconds @ ..60] => 60 * minutes + seconds,
        [hours, minutes @ ..60, seconds @ ..60] => 3600 * hours + 60 * minutes + seconds,
        _ => return None,
    };
    format!("{whole}.{fraction}").parse().ok().filter(|_| is_digits(fraction))
}

/// Frames a second, from `25`, `29.97fps` or `30000/1001`.
pub fn rate(text: &str) -> Result<f64, &'static str> {
    let text = text.trim().to_lowercase();
    let text = text.strip_suffix("fps").unwrap_or(&text);
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    match [frames, seconds].map(|number| number.trim().parse::<f64>()) {
        [Ok(frames), Ok(seconds)] => Ok(frames / seconds),
        _ => Err("expected frames a second, such as 25, 29.97 or 30000/1001"),
    }
}

/// A frame and `N` coordinates, from `7:1,2,3,4` or, as `result.json` has them, `"7": [1, 2, 3, 4]`.
pub fn parse_mark<const N: usize>(text: &str) -> Option<(usize, [f32; N])> {
    let is_filler = |c: char| c.is_whitespace() || ",;\"'[](){}".contains(c);
    let (frame, numbers) = text.split_once(':')?;
    let numbers = numbers.split(is_filler).filter(|number| !number.is_empty());
    let numbers: Option<Vec<f32>> = numbers.map(|number| number.parse().ok()).collect();
    Some((frame.trim_matches(is_filler).parse().ok()?, numbers?.try_into().ok()?))
}

pub fn parse_box(text: &str) -> Result<(usize, [f32; 4]), &'static str> {
    parse_mark(text).ok_or("expected a frame number and four pixel coordinates, such as 0:120,80,260,300")
}

pub fn parse_point(text: &str) -> Result<(usize, [f32; 2]), &'static str> {
    parse_mark(text).ok_or("expected a frame number and two pixel coordinates, such as 0:120.5,80")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        for text in ["90.5", " 1:30.5", "00:01:30,500", "90.5s", "90.5 S", "1m30.5s", "1 min 30 s 500 ms"] {
            assert_eq!(seconds(text), Ok(90.5), "{text}");
        }
        assert_eq!([seconds("0.2s"), seconds("90:00"), seconds("2M")], [Ok(0.2), Ok(5400.0), Ok(120.0)]);
        for unclear in
            ["", "1,500", "1:75", "10:20:30:04", "1:-5", "-1:30", "1.5:00", "1:30.5e3", "30f", ":30"]
        {
            assert!(seconds(unclear).is_err(), "{unclear}");
        }
    }

    #[test]
    fn rates_are_read_as_people_type_them() {
        assert_eq!(
            [rate("30000/1001"), rate(" 12.5 FPS"), rate("1 / 2")],
            [Ok(30000.0 / 1001.0), Ok(12.5), Ok(0.5)]
        );
        for unclear in ["", "1/", "1/2/3", "1,000", "ntsc"] {
            assert!(rate(unclear).is_err(), "{unclear}");
        }
    }

    #[test]
    fn boxes_are_read_as_people_type_them() {
        for text in ["7:1,2.5,30,40", "7: 1, 2.5, 30, 40 ", "7:(1 2.5 30 40)", "\"7\": [1, 2.5, 30, 40],"] {
            assert_eq!(parse_box(text), Ok((7, [1.0, 2.5, 30.0, 40.0])), "{text}");
        }
        for wrong in ["[1,2,3,4]", "-1:1,2,3,4", "0:1,2,3", "0:1,2,3,4,5", "0:a,b,c,d", "1,2:1,2,3,4", ""] {
            assert!(parse_box(wrong).is_err(), "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_clock_gives_the_same_time_as_its_seconds(whole in 0_u32..86_400, millis in 0_u32..1000) {
            let clock = format!("{}:{:02}:{:02}.{millis:03}", whole / 3600, whole / 60 % 60, whole % 60);
            prop_assert_eq!(seconds(&clock), Ok(format!("{whole}.{millis:03}").parse().unwrap()));
        }

        #[test]
        fn any_box_reads_back_from_json(frame in 0_usize..100_000, corners in prop::array::uniform4(0_u16..8192)) {
            let entry = json!({ frame.to_string(): corners });
            for text in [format!("{entry}"), format!("{entry:#}")] {
                prop_assert_eq!(parse_box(&text), Ok((frame, corners.map(f32::from))));
            }
        }

        #[test]
        fn text_without_a_sign_is_refused_or_not_negative(text in "[0-9:.,/ hmsé]{0,24}") {
            prop_assert!([seconds(&text), rate(&text)].into_iter().flatten().all(|value| value.is_nan() || value >= 0.0));
        }
    }
}
