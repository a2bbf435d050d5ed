//! The opkit contract: its types, their validation and the page SDK's source.
