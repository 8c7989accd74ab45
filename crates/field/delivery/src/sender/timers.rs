//! What a sender does when it is polled: timeouts, the status, loads and saves.

use std::time::Duration;

use pqiot_protocol::Probe;

use super::{
    collector::Presence,
    interface::{Action, Outgoing, Trouble},
    link::Content,
    state::Sender,
    window::Lane,
};

impl Sender {
    pub fn poll(&mut self, now: Duration) -> Option<Action> {
        if self.actions.is_empty() {
            self.advance(now);
        }
        self.actions.pop_front()
    }

    /// Returns when `poll` next has an action, unless an event comes first.
    pub fn wake_at(&self) -> Option<Duration> {
        if !self.link.is_up() {
            return self.link.wake_at();
        }
        let timers = [
            self.link.wake_at(),
            Some(self.collector.status_at()),
            self.collector.deadline(self.window.awaits_ack_since()),
            self.refusals.wake_at(),
            self.load_at(),
        ];
        timers.into_iter().flatten().min()
    }

    /// Returns true if an answer from the broker or the collector is due at any moment.
    pub fn expects_answer(&self) -> bool {
        let is_prompt = self.had_backlog || !self.collector.sends_marks;
        !self.link.is_idle()
            || self.collector.awaits_answer()
            || (is_prompt && self.window.awaits_ack_since().is_some())
    }

    pub fn collector_is_online(&self) -> bool {
        self.link.is_up() && self.collector.presence == Presence::Online
    }

    /// Returns how many readings are held in memory.
    pub fn outstanding(&self) -> usize {
        self.window.entries.len()
    }

    pub fn trouble(&self) -> Trouble {
        // One refusal may be a quota, which costs only a second.
        let refused = self.window.entries.values().find(|entry| entry.refusals > 1);
        let is_unbatched = self.batching.interval.is_some()
            && self.collector.presence == Presence::Online
            && !self.is_batched(Lane::Main);
        Trouble {
            collector_is_silent: self.collector.presence == Presence::Offline,
            refusal: refused.and_then(|entry| Some((entry.node.clone(), entry.refusal?.1))),
            unbatched: is_unbatched.then_some(match self.collector.takes_batches {
                true => {
                    "the broker does not take them; check its access rules and its largest packet"
                }
                false => "the collector does not take them; update it, or check its access rules",
            }),
        }
    }

    fn advance(&mut self, now: Duration) {
        if self.link.is_up() {
            self.check_broker(now);
            self.check_collector(now);
        }
        // Saving comes before loading, so that a load sees what has been set aside or recovered.
        self.update_progress();
        if let Some(changes) = self.ledger.take_changes(self.serves_subscribers_only) {
            self.actions.push_back(Action::Save(changes));
        } else if self.link.start_connecting(now) {
            self.actions.push_back(Action::Connect);
        } else if self.link.is_up() && self.link.is_dead() {
            self.actions.push_back(Action::Disconnect);
        } else if self.link.is_up() {
            self.send(now);
        }
    }

    fn check_broker(&mut self, now: Duration) {
        let expired = self.link.expire(now);
        if let Some(first) = expired.front() {
            self.pace.slow_down(now, first.stamp);
            self.suspect(now, first);
        }
        expired.iter().for_each(|flight| self.lose(flight));
        self.batching.resume_if_due(now);
        if self.refusals.start_round(now, &mut self.window) {
            self.link.restart_slowly();
        }
    }

    fn check_collector(&mut self, now: Duration) {
        let deadline = self.collector.deadline(self.window.awaits_ack_since());
        match self.collector.presence {
            _ if deadline.is_none_or(|deadline| now < deadline) => {}
            Presence::Online => {
                self.collector.start_probing(now);
                if !self.collector.sends_marks {
                    self.resend_unconfirmed();
                }
            }
            _ => self.mark_collector_offline(now),
        }
    }

    fn send(&mut self, now: Duration) {
        let load = self.choose_load(now);
        // The collector holds the ack of a backlog's last few readings back, unless it is asked.
        let is_paused = load.is_none() && self.link.is_idle() && !self.collector.awaits_answer();
        if is_paused && self.had_backlog {
            let is_last = !self.queue_may_have_more && self.load_at().is_none();
            match self.window.awaits_ack_since() {
                Some(_) if self.collector.sends_marks && is_last => {
                    self.collector.probe_at_once(now)
                }
                Some(_) if self.collector.sends_marks => self.collector.request_probe(),
                _ => self.had_backlog = false,
            }
        }
        if self.collector.status_is_due(now) {
            self.send_status(now);
        } else if let Some((lane, selection)) = load {
            self.actions.push_back(Action::Load(selection.clone()));
            self.load = Some((lane, selection));
        }
    }

    fn send_status(&mut self, now: Duration) {
        let ticket = self.launch(now, Content::Status);
        let id = self.id_of(ticket);
        self.collector.status_sent(now, ticket, id);
        self.had_backlog = false;
        let probe = (self.collector.presence != Presence::NotExpected).then(|| Probe {
            id,
            run: self.ledger.verified_run(),
            next_s: self.collector.status_interval().as_secs() as u32,
        });
        self.actions.push_back(Action::Publish(ticket, Outgoing::Status(probe)));
    }
}
