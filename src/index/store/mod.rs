//! The compact events of all logs, and the groups that their ids, references, keys, receipts and order make of them.

mod blocks;
mod column;
mod columns;
mod event_type;
mod links;
mod order;

pub use blocks::{Block, Chosen, GroupLine, Store, StoreBuilder, group_at};
pub use columns::{CompactEvent, Recorder, Recording};
pub use event_type::{EventType, EventTypes, Phase};
pub use order::join_by_order;
