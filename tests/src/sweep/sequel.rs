//! What comes after the run that meets a fault.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Again,
    RefreshAndAgain,
    /// `up`, with the program as it was before the edit.
    Reverted,
    /// `up`, with another edit.
    Changed,
    Destroy,
    /// Someone else takes the name, if it is still free. Then `up` and `destroy` are tried.
    Stranger,
}

#[derive(Clone, Copy, Debug)]
pub struct Sequel {
    pub next: Next,
    pub is_on_new_machine: bool,
    /// Whether Google has forgotten its operations by then.
    pub is_late: bool,
}

impl Sequel {
    pub fn all(commands: &[Next]) -> Vec<Sequel> {
        let settings = [(false, false), (false, true), (true, false), (true, true)];
        let of = |next: &Next| {
            settings.map(|(is_on_new_machine, is_late)| Sequel {
                next: *next,
                is_on_new_machine,
                is_late,
            })
        };
        commands.iter().flat_map(of).collect()
    }
}
