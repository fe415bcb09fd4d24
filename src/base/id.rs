//! Positions in a list as types of their own, so that one cannot be used for another.

/// Declares a position that indexes a `Vec` or a slice.
macro_rules! id_type {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident;) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub usize);

        $crate::base::id::id_type!(@index $name, [T]);
        $crate::base::id::id_type!(@index $name, Vec<T>);
    };
    (@index $name:ident, $list:ty) => {
        impl<T> std::ops::Index<$name> for $list {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.0]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $list {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0]
            }
        }
    };
}

pub(crate) use id_type;
