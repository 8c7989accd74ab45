//! Publishes without waiting, and collects the broker's answers later.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::Result;
use paho_mqtt::Token;

use crate::session::{Message, Session};

/// How long the oldest message may be unanswered before the later ones are looked at.
const OVERTAKING_DELAY: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Answer {
    Accepted,
    /// Paho does not pass the PUBACK's reason code on.
    Refused,
}

/// The unanswered messages of one session, each with a tag of the caller's.
pub struct Outbox<T> {
    pending: VecDeque<Pending<T>>,
    moved_at: Instant,
}

struct Pending<T> {
    tag: T,
    token: Token,
    /// A token gives its result only once.
    answer: Option<Answer>,
}

impl<T> Pending<T> {
    fn is_answered(&mut self) -> bool {
        let answer = |result: Result<_, _>| result.map_or(Answer::Refused, |_| Answer::Accepted);
        self.answer = self.answer.or_else(|| self.token.try_wait().map(answer));
        self.answer.is_some()
    }
}

impl<T> Default for Outbox<T> {
    fn default() -> Self {
        Self { pending: VecDeque::new(), moved_at: Instant::now() }
    }
}

impl<T> Outbox<T> {
    /// Fails if the message is too large for the broker. At most [`Session::MAX_UNANSWERED`] may wait.
    pub fn publish(&mut self, session: &Session, tag: T, message: &Message) -> Result<()> {
        let token = session.start_publishing(message)?;
        if self.pending.is_empty() {
            self.moved_at = Instant::now();
        }
        self.pending.push_back(Pending { tag, token, answer: None });
        Ok(())
    }

    pub fn unanswered(&self) -> usize {
        self.pending.len()
    }

    /// Returns the new answers, in the order of their messages. A broker answers in that order, so
    /// a message that it has passed over is forgotten. Fails if the connection is lost.
    pub fn take_answers(&mut self, session: &Session) -> Result<Vec<(T, Answer)>> {
        let mut count = self
            .pending
            .iter_mut()
            .map_while(|pending| pending.is_answered().then_some(()))
            .count();
        if count == 0 && self.moved_at.elapsed() >= OVERTAKING_DELAY {
            count =
                self.pending.iter_mut().rposition(Pending::is_answered).map_or(0, |last| last + 1);
            self.moved_at = Instant::now();
        }
        if count > 0 {
            self.moved_at = Instant::now();
        }
        let answers = self.pending.drain(..count).filter_map(|mut pending| {
            pending.is_answered();
            Some((pending.tag, pending.answer?))
        });
        let mut answers = Vec::from_iter(answers);
        // The end of a connection fails every token, which is no refusal.
        if let Err(lost) = session.check() {
            answers.retain(|(_, answer)| *answer == Answer::Accepted);
            return if answers.is_empty() { Err(lost) } else { Ok(answers) };
        }
        Ok(answers)
    }
}
