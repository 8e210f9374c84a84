//! Protocol revisions.

/// The two families of revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// 2024-11-05 to 2025-11-25, which open with `initialize`.
    Legacy,
    /// 2026-07-28, which is stateless.
    Modern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Revision {
    Nov2024,
    Mar2025,
    Jun2025,
    Nov2025,
    Jul2026,
}

impl Revision {
    pub(crate) const NEWEST_FIRST: [Self; 5] =
        [Self::Jul2026, Self::Nov2025, Self::Jun2025, Self::Mar2025, Self::Nov2024];

    pub(crate) fn date(self) -> &'static str {
        match self {
            Self::Nov2024 => "2024-11-05",
            Self::Mar2025 => "2025-03-26",
            Self::Jun2025 => "2025-06-18",
            Self::Nov2025 => "2025-11-25",
            Self::Jul2026 => "2026-07-28",
        }
    }

    pub(crate) fn is_modern(self) -> bool {
        self >= Self::Jul2026
    }

    pub(crate) fn from_argument(date: &str) -> Result<Self, String> {
        Self::NEWEST_FIRST.into_iter().find(|revision| revision.date() == date).ok_or_else(|| {
            format!("the revisions are {}", Self::NEWEST_FIRST.map(Self::date).join(", "))
        })
    }
}
