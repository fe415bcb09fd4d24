//! What terminals, chats and people add to a log. A line goes in, and comes out without it.

pub mod clean;
pub mod headings;
