//! Frames read back as they were written, and no damage makes the decoder panic.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use steplens_activity::*;

fn all<'a, R: Record<'a>>(frame: &Frame<'a>) -> Result<Vec<R>, Malformed> {
    frame.records()?.collect()
}

fn sample() -> Vec<u8> {
    let mut stream = StreamBuilder::default();
    stream.call("cuLaunchKernel", 1, 10, 20).kernel("gemm", 1, 30, 40).start(1, "step", 5);
    stream.push(Name { id: 1, name: Some(b"main"), ..Name::default() }).end(1, 50).finish()
}

#[test]
fn a_stream_is_a_header_and_frames() {
    let stream = sample();
    let (header, rest) = split_frame(&stream).unwrap();
    assert_eq!(Frame::new(header).unwrap().header(), Some(Header::new("steplens")));
    let (frame, rest) = split_frame(rest).unwrap();
    assert!(rest.is_empty());
    assert_eq!(split_frame(&frame[..frame.len() - 1]), None);

    let frame = Frame::new(frame).unwrap();
    assert_eq!(frame.header(), None);
    let calls = all::<Api>(&frame).unwrap();
    assert_eq!((calls[0].kind, calls[0].cbid), (ApiKind::DRIVER, 307));
    let flags: Vec<_> = all::<Marker>(&frame).unwrap().iter().map(|marker| marker.flags).collect();
    assert_eq!(flags, [MarkerFlags::START, MarkerFlags::END]);
    assert_eq!(all::<Name>(&frame).unwrap()[0].name, Some(&b"main"[..]));
    assert!(!frame.lists::<Memcpy>());
}

#[test]
fn defaults_are_not_stored() {
    let mut encoder = FrameEncoder::new();
    encoder.push(&Api { kind: ApiKind::RUNTIME, cbid: 211, ..Api::default() });
    encoder.push(&Api { kind: ApiKind::DRIVER, ..Api::default() });
    let frame = Frame::new(encoder.finish()).unwrap();
    let mut names = Vec::new();
    for table in frame.tables::<Api>().unwrap() {
        Api::stored(&table.unwrap(), &mut |_, name, _| names.push(name)).unwrap();
    }
    assert_eq!(names, ["cbid", "kind"]);
}

#[test]
fn callbacks_have_their_names() {
    assert_eq!(callback_name(ApiKind::RUNTIME, 211), Some("cudaLaunchKernel_v7000"));
    assert_eq!(callback_id("cuMemAlloc_v2"), Some((ApiKind::DRIVER, 243)));
    assert_eq!(callback_name(ApiKind::RUNTIME, 0), None);
    assert_eq!(callback_name(ApiKind::DRIVER, u32::MAX), None);
    assert_eq!(callback_name(ApiKind(7), 211), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn frames_of_one_encoder_read_back(
        frames in prop::collection::vec(
            prop::collection::vec((any::<(u64, i32, u16, u8)>(), prop::option::of("[aé]{0,3}")), 0..9),
            1..4,
        )
    ) {
        let mut encoder = FrameEncoder::new();
        for seeds in &frames {
            let (mut kernels, mut markers) = (Vec::new(), Vec::new());
            for ((start, id, registers_per_thread, byte), name) in seeds {
                let (start, id, name) = (*start, *id, name.as_deref().map(str::as_bytes));
                let kernel = Kernel {
                    start,
                    grid_x: id,
                    registers_per_thread: *registers_per_thread,
                    launch_type: LaunchType(*byte),
                    name,
                    ..Kernel::default()
                };
                let object_id = Some(ObjectId::thread(u32::from(byte % 2), 0));
                let flags = MarkerFlags(byte % 4);
                let marker = Marker { flags, timestamp: start, id, object_id, name, domain: name };
                encoder.push(&kernel);
                encoder.push(&marker);
                kernels.push(kernel);
                markers.push(marker);
            }
            let estimate = encoder.len();
            let bytes = encoder.finish();
            prop_assert!((estimate..estimate + 300).contains(&bytes.len()));
            let frame = Frame::new(bytes).unwrap();
            prop_assert_eq!(all::<Kernel>(&frame), Ok(kernels));
            prop_assert_eq!(all::<Marker>(&frame), Ok(markers));
        }
    }

    #[test]
    fn damage_never_yields_more_than_the_frame_holds(
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..12)
    ) {
        let stream = sample();
        let mut bytes = split_frame(&stream).unwrap().1.to_vec();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Ok(frame) = Frame::new(&bytes) {
            let kernels = all::<Kernel>(&frame).map_or(0, |all| all.len());
            let markers = all::<Marker>(&frame).map_or(0, |all| all.len());
            prop_assert!(kernels.max(markers) * 4 < bytes.len());
        }
    }
}
