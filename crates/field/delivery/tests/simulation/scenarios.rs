//! One fault at a time, with a bound on what it costs. All times are the simulation's.

use std::time::Duration;

use pqiot_delivery::{Acknowledger, Options, Progress, Receipt};

use crate::{
    broker::{Rejection, Unwanted},
    gateway::NODES,
    world::{World, DEFAULT, HOUR, METERED, MINUTE, NO_COLLECTOR, SECOND},
};

/// Returns a world with one connected gateway, whose only node is a DHT22.
fn world(options: Options) -> World {
    let mut world = World::new(1, &[options]);
    world.gateways[0].nodes = &NODES[..1];
    world.run(10 * SECOND);
    world
}

fn set_aside(world: &World) -> Vec<i64> {
    world.gateways[0].saved.set_aside.keys().copied().collect()
}

#[test]
fn subscribers_get_each_reading_once_and_acks_and_statuses_are_few() {
    for (options, max_messages, max_acks) in [(DEFAULT, 600 + 13, 125), (METERED, 13 + 5, 13 + 5)] {
        let mut world = world(options);
        (world.broker.messages, world.collector.acks) = (0, 0);
        world.run_measuring(HOUR, 6 * SECOND);
        let counts = (world.broker.messages, world.collector.acks);
        assert!(counts.0 <= max_messages && counts.1 <= max_acks, "{counts:?}");
        world.drain(6 * MINUTE);
        world.assert_all_is_stored();
        assert_eq!(Vec::from_iter(world.broker.seen.into_values()), [1; 600]);
    }
}

#[test]
fn the_end_of_a_backlog_is_confirmed_at_once() {
    for count in [1, 2, 3, 1234] {
        let mut world = world(DEFAULT);
        world.measure(count);
        world.drain(2 * SECOND);
        assert_eq!(world.collector.received, count as u64);
    }
}

#[test]
fn a_connections_first_reading_is_confirmed_at_once_and_the_next_is_not() {
    let mut world = world(DEFAULT);
    for waiting in [0, 1] {
        world.run_measuring(5 * SECOND, 5 * SECOND);
        assert_eq!(world.gateways[0].waiting(), waiting);
    }
}

#[test]
fn a_gateway_that_sends_no_probe_is_not_kept_waiting() {
    let mut acknowledger = Acknowledger::new(1);
    acknowledger.record(
        Duration::ZERO,
        "roof",
        Receipt { status: Some(None), ..Receipt::default() },
    );
    for second in 0..3 {
        let readings = vec![format!("a-1-{second}").parse().unwrap()];
        acknowledger.record(second * SECOND, "roof", Receipt { readings, ..Receipt::default() });
        assert_eq!(acknowledger.poll(second * SECOND, None).len(), 1);
    }
}

#[test]
fn a_brokers_rate_limit_is_nearly_reached_however_it_is_enforced() {
    for options in [DEFAULT, NO_COLLECTOR] {
        // Without a collector, nothing can show that an accepted message was dropped.
        let is_visible =
            |&rejection: &Rejection| options.has_collector || rejection != Rejection::AcceptAndDrop;
        for rejection in Rejection::ALL.into_iter().filter(is_visible) {
            let mut world = world(options);
            world.broker.rule = Some((Unwanted::Above(100), rejection));
            world.measure(3000);
            let rate = 3000.0 / world.drain(10 * MINUTE).as_secs_f64();
            println!("{rejection:?}, collector = {}: {rate:.0} a second", options.has_collector);
            assert!(rate > 70.0);
            world.assert_all_is_stored();
        }
    }
}

#[test]
fn a_link_that_drops_every_few_seconds_makes_progress_on_each_connection() {
    for (options, collector_is_away) in [(DEFAULT, false), (NO_COLLECTOR, true), (DEFAULT, true)] {
        let mut world = world(options);
        world.gateways[0].latency = SECOND / 10;
        if collector_is_away {
            world.collector.stop(&mut world.broker);
            world.gateways[0].restart(&mut world.network, false);
            world.run(4 * SECOND);
        }
        let progress = |world: &World| {
            let Progress { done, published, .. } = world.gateways[0].saved.progress;
            if collector_is_away {
                published
            } else {
                done
            }
        };
        world.measure(3000);
        for _ in 0..10 {
            let before = progress(&world);
            world.gateways[0].disconnect(&mut world.network);
            world.run(3 * SECOND);
            assert!(progress(&world) >= 3000.min(before + 200), "{before} to {}", progress(&world));
        }
    }
}

#[test]
fn a_reading_that_the_broker_will_not_take_holds_up_no_other_and_is_tried_again() {
    for options in [DEFAULT, NO_COLLECTOR] {
        for rejection in [Rejection::Refuse, Rejection::Ignore, Rejection::Disconnect] {
            let mut world = world(options);
            world.broker.rule = Some((Unwanted::EveryNth(100), rejection));
            world.measure(199);
            world.run_measuring(5 * MINUTE, 6 * SECOND);
            assert_eq!(set_aside(&world), [100, 200], "{rejection:?}");
            world.drain(MINUTE);
            world.broker.rule = None;
            world.run(HOUR);
            world.assert_all_is_stored();
        }
    }
}

#[test]
fn a_node_whose_topic_is_denied_holds_up_no_other() {
    let mut world = world(DEFAULT);
    world.gateways[0].nodes = &NODES;
    world.broker.rule = Some((Unwanted::Node("mast"), Rejection::Refuse));
    world.measure(3000);
    world.drain(20 * SECOND);
    assert_eq!((set_aside(&world).len(), world.collector.database.readings.len()), (1000, 2000));

    let before = world.broker.messages;
    world.run(24 * HOUR);
    assert!(world.broker.messages - before < 600, "its retries are not cheap");
    world.broker.rule = None;
    world.gateways[0].restart(&mut world.network, false);
    world.run(20 * SECOND);
    world.assert_all_is_stored();
}

#[test]
fn a_window_full_of_one_denied_nodes_readings_holds_up_no_other_node() {
    for options in [DEFAULT, NO_COLLECTOR] {
        let mut world = world(options);
        world.broker.rule = Some((Unwanted::Node("shed"), Rejection::Refuse));
        world.measure(2700);
        world.run(HOUR);
        assert_eq!((world.gateways[0].waiting(), set_aside(&world)), (2700, vec![]));

        world.gateways[0].nodes = &NODES[1..2];
        world.measure(1);
        world.drain(5 * MINUTE);
        assert_eq!((set_aside(&world).len(), world.broker.seen.len()), (2700, 1));
        world.run(5 * HOUR);
        world.broker.rule = None;
        world.run(HOUR + MINUTE);
        world.assert_all_is_stored();
    }
}

#[test]
fn readings_that_always_fail_keep_no_later_one_from_being_tried_again() {
    let mut world = world(DEFAULT);
    world.broker.rule = Some((Unwanted::EveryNth(10), Rejection::Refuse));
    world.run_measuring(HOUR, 6 * SECOND);
    world.run(HOUR);
    world.broker.rule = Some((Unwanted::Node("shed"), Rejection::Refuse));
    world.measure(9);
    world.gateways[0].nodes = &NODES[1..2];
    world.measure(1);
    world.drain(5 * MINUTE);
    assert_eq!(set_aside(&world).len(), 69);

    world.broker.rule = Some((Unwanted::EveryNth(10), Rejection::Refuse));
    world.run(12 * HOUR);
    assert_eq!(set_aside(&world), Vec::from_iter((10..=600).step_by(10)));
}

#[test]
fn a_batch_that_a_collectors_restart_loses_is_no_sign_of_a_rule_against_batches() {
    let mut world = world(METERED);
    world.run(6 * MINUTE);
    for _ in 0..3 {
        world.collector.stop(&mut world.broker);
        let before = world.broker.messages;
        world.measure(1);
        while world.broker.messages == before {
            world.run(SECOND);
        }
        world.restart_collector();
        world.drain(6 * MINUTE);
        assert_eq!(world.gateways[0].sender.trouble().unbatched, None);
    }
}

#[test]
fn a_broker_that_refuses_all_readings_only_makes_them_wait() {
    for rejection in [Rejection::Refuse, Rejection::Disconnect] {
        let mut world = world(DEFAULT);
        world.run_measuring(MINUTE, 6 * SECOND);
        world.drain(MINUTE);
        world.broker.rule = Some((Unwanted::AllReadings, rejection));
        world.broker.messages = 0;
        world.run_measuring(HOUR, 6 * SECOND);
        assert_eq!((world.gateways[0].waiting(), set_aside(&world)), (600, vec![]));
        assert!(world.gateways[0].sender.trouble().refusal.is_some());
        assert!(world.broker.messages < 600, "{}", world.broker.messages);
        world.broker.rule = None;
        world.drain(2 * MINUTE);
        world.assert_all_is_stored();
        assert_eq!(world.broker.overtaken, 0, "{rejection:?}");
    }
}

#[test]
fn an_impossible_reading_is_set_aside_with_its_reason() {
    let mut world = world(DEFAULT);
    for clock_error_ms in [0, 1 << 61, 0] {
        world.gateways[0].clock_error_ms = clock_error_ms;
        world.measure(1);
    }
    world.drain(MINUTE);
    assert_eq!(world.gateways[0].saved.set_aside, [(2, "it has no valid time".to_owned())].into());
}

#[test]
fn a_restored_database_is_sent_little_more_than_it_lacks_and_subscribers_see_none_of_it() {
    let mut world = world(DEFAULT);
    world.run_measuring(4 * HOUR, 6 * SECOND);
    let backup = world.collector.database.clone();
    for _ in 0..3 {
        world.run_measuring(10 * MINUTE, 6 * SECOND);
        world.drain(MINUTE);
        world.restart_collector();
    }
    world.run(MINUTE);
    assert_eq!(world.collector.received, 2700, "a restart is not a restore");

    world.collector.database = backup;
    world.restart_collector();
    world.run(10 * SECOND);
    world.assert_all_is_stored();
    assert!(world.collector.received - 2700 <= 300 + 110, "{}", world.collector.received);
    assert!(world.broker.seen.values().all(|&count| count == 1));
}

#[test]
fn a_backfill_that_goes_one_by_one_is_marked_and_no_new_reading_is() {
    let mut world = world(DEFAULT);
    world.broker.rule = Some((Unwanted::Batches, Rejection::Refuse));
    world.run_measuring(10 * MINUTE, 6 * SECOND);
    world.drain(MINUTE);
    assert_eq!(world.broker.single_backfills, 0);

    world.collector.database = Default::default();
    world.restart_collector();
    world.run(5 * MINUTE);
    world.assert_all_is_stored();
    assert_eq!(world.broker.single_backfills, 100);
}

#[test]
fn a_reading_that_was_set_aside_at_the_time_of_a_backup_comes_again_after_a_restore() {
    let mut world = world(DEFAULT);
    world.broker.rule = Some((Unwanted::EveryNth(200), Rejection::Refuse));
    world.run_measuring(HOUR, 6 * SECOND);
    let backup = world.collector.database.clone();
    world.broker.rule = None;
    world.run(2 * HOUR);
    world.collector.database = backup;
    world.restart_collector();
    world.run(MINUTE);
    world.assert_all_is_stored();
}

#[test]
fn what_an_old_collector_stores_in_part_or_not_at_all_becomes_whole_after_its_update() {
    for options in [DEFAULT, METERED] {
        let mut world = World::new(1, &[options]);
        world.collector.is_old = true;
        world.measure(300);
        world.drain(5 * SECOND);
        assert_eq!((world.collector.database.readings.len(), world.broker.seen.len()), (200, 300));
        assert_eq!(
            world.gateways[0].sender.trouble().unbatched.is_some(),
            options.batch_interval.is_some()
        );

        world.gateways[0].restart(&mut world.network, false);
        world.run(HOUR);
        world.collector.is_old = false;
        world.restart_collector();
        world.run(10 * SECOND);
        world.assert_all_is_stored();
    }
}

#[test]
fn subscribers_are_served_while_the_collector_is_away_or_cannot_store() {
    for disk_is_full in [false, true] {
        let mut world = world(DEFAULT);
        match disk_is_full {
            true => world.collector.disk_is_full = true,
            false => world.collector.stop(&mut world.broker),
        }
        world.measure(2600);
        world.run_measuring(HOUR, MINUTE);
        assert_eq!(Vec::from_iter(world.broker.seen.values().copied()), [1; 2660]);
        assert!(world.gateways[0].sender.trouble().collector_is_silent);
        assert_eq!(world.gateways[0].waiting(), 2660);
        world.collector.disk_is_full = false;
        world.restart_collector();
        world.drain(10 * SECOND);
    }
}

#[test]
fn a_metered_link_adapts_to_a_broker_with_small_packets_or_no_topic_for_batches() {
    let mut world = world(METERED);
    world.gateways[0].max_batch = 7;
    world.measure(100);
    world.drain(6 * MINUTE);
    assert!(world.broker.messages < 40 && world.gateways[0].sender.trouble().unbatched.is_none());

    for rejection in Rejection::ALL {
        world.run(HOUR);
        world.broker.rule = Some((Unwanted::Batches, rejection));
        world.measure(100);
        world.drain(15 * MINUTE);
        assert!(world.gateways[0].sender.trouble().unbatched.is_some());
    }
    world.assert_all_is_stored();
}

#[test]
fn the_collectors_time_is_corrected_for_the_round_trip_and_no_stale_answer_counts() {
    let mut world = World::new(1, &[DEFAULT]);
    world.gateways[0].latency = 2 * SECOND;
    world.run(MINUTE);
    // The collector answers the retained status once more, a minute late.
    world.restart_collector();
    for _ in 0..20 {
        world.run(SECOND);
        assert_eq!(world.gateways[0].learnt_clock_error_ms, Some(0));
    }
}
