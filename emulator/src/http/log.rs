//! The log of API requests, which forgets the oldest when it is full.

use std::collections::VecDeque;

use serde_json::Value;

const MOST_BYTES: usize = 32 << 20;

struct Entry {
    /// The request as a JSON object, without its reply.
    request: Box<str>,
    /// The status and the time. Absent until there is a reply, and so for good if there never is one.
    reply: Option<(u16, f64)>,
}

#[derive(Default)]
pub struct RequestLog {
    entries: VecDeque<Entry>,
    /// The ticket of the oldest entry.
    first_ticket: usize,
    bytes: usize,
}

impl RequestLog {
    /// Logs a request, and returns the ticket with which to add its reply.
    pub fn arrived(&mut self, request: &Value) -> usize {
        let request: Box<str> = request.to_string().into();
        self.bytes += request.len();
        while self.bytes > MOST_BYTES
            && let Some(oldest) = self.entries.pop_front()
        {
            self.bytes -= oldest.request.len();
            self.first_ticket += 1;
        }
        self.entries.push_back(Entry {
            request,
            reply: None,
        });
        self.first_ticket + self.entries.len() - 1
    }

    pub fn answered(&mut self, ticket: usize, status: u16, seconds: f64) {
        let index = ticket.checked_sub(self.first_ticket);
        if let Some(entry) = index.and_then(|index| self.entries.get_mut(index)) {
            entry.reply = Some((status, seconds));
        }
    }

    pub fn clear(&mut self) {
        self.first_ticket += self.entries.len();
        self.entries.clear();
        self.bytes = 0;
    }

    /// Spliced as text, since a full log would take hundreds of megabytes as a tree.
    pub fn to_json(&self) -> String {
        let with_reply = |entry: &Entry| {
            let (status, seconds) = entry.reply.unzip();
            let (status, seconds) = (Value::from(status), Value::from(seconds));
            format!(
                "{{\"status\":{status},\"answered\":{seconds},{}",
                &entry.request[1..]
            )
        };
        let entries: Vec<_> = self.entries.iter().map(with_reply).collect();
        format!("{{\"requests\":[{}]}}", entries.join(","))
    }
}
