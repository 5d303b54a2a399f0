//! The engine guards secrets for a plugin that does not accept them, as pulumi-gcp does not: it sends the plain
//! values, and marks the answer wherever the request was marked. It leaves that to us, so we do the same.

use prost::Message;
use prost_types::value::Kind;
use prost_types::{Struct, Value};
use tonic::Status;

use super::rpc;
use crate::protobuf::{SECRET, SIGNATURE, decode, seal};
use crate::secrets::Secrets;

/// A request, with the answer that it gets.
pub(super) trait Carries {
    type Answer;
    fn trees(&mut self) -> Vec<&mut Option<Struct>>;
    /// In the order of the request's trees whose marks they take.
    fn answer_trees(answer: &mut Self::Answer) -> Vec<&mut Option<Struct>>;
}

macro_rules! carries {
    ($($request:ident [$($sent:ident),*] => $answer:ty [$($received:ident),*];)*) => {$(
        impl Carries for rpc::$request {
            type Answer = $answer;

            fn trees(&mut self) -> Vec<&mut Option<Struct>> {
                vec![$(&mut self.$sent),*]
            }

            fn answer_trees(_answer: &mut $answer) -> Vec<&mut Option<Struct>> {
                vec![$(&mut _answer.$received),*]
            }
        }
    )*};
}

carries! {
    CheckRequest [news, olds] => rpc::CheckResponse [inputs];
    DiffRequest [news, olds, old_inputs] => rpc::DiffResponse [];
    CreateRequest [properties] => rpc::CreateResponse [properties];
    ReadRequest [properties, inputs] => rpc::ReadResponse [properties, inputs];
    UpdateRequest [news, olds, old_inputs] => rpc::UpdateResponse [properties];
    DeleteRequest [properties, old_inputs] => () [];
    InvokeRequest [args] => rpc::InvokeResponse [];
    ListRequest [query] => tonic::Streaming<rpc::ListResponse> [];
    CallRequest [] => rpc::CallResponse [];
    GetSchemaRequest [] => rpc::GetSchemaResponse [];
    GetMappingRequest [] => rpc::GetMappingResponse [];
    GetMappingsRequest [] => rpc::GetMappingsResponse [];
}

/// A request's trees as they were, with their marks.
pub(super) struct Sealed(Vec<Option<Struct>>);

pub(super) fn open(request: &mut impl Carries) -> Sealed {
    let opened = request.trees().into_iter().map(|tree| {
        let sealed = tree.clone();
        tree.iter_mut()
            .flat_map(|tree| tree.fields.values_mut())
            .for_each(unseal);
        sealed
    });
    Sealed(opened.collect())
}

impl Sealed {
    pub fn close<Q: Carries>(&self, mut answer: Q::Answer) -> Q::Answer {
        for (tree, model) in Q::answer_trees(&mut answer).into_iter().zip(&self.0) {
            mark_like(tree, model);
        }
        answer
    }

    /// A partial failure carries state.
    pub fn close_error(&self, status: Status) -> Status {
        let mut secrets = Secrets::default();
        self.0
            .iter()
            .for_each(|tree| secrets.learn(&decode(tree.clone())));
        let message = secrets.scrub(status.message());
        let mut details = tonic_types::Status::decode(status.details()).unwrap_or_default();
        if details.details.is_empty() {
            return Status::new(status.code(), message);
        }
        details.message = message.clone();
        for detail in details
            .details
            .iter_mut()
            .filter(|it| it.type_url.ends_with(".ErrorResourceInitFailed"))
        {
            if let (Ok(mut partial), Some(model)) = (
                rpc::ErrorResourceInitFailed::decode(&detail.value[..]),
                self.0.first(),
            ) {
                mark_like(&mut partial.properties, model);
                mark_like(&mut partial.inputs, model);
                partial
                    .reasons
                    .iter_mut()
                    .for_each(|reason| *reason = secrets.scrub(reason));
                detail.value = partial.encode_to_vec();
            }
        }
        Status::with_details(status.code(), message, details.encode_to_vec().into())
    }
}

fn is_secret(value: &Value) -> bool {
    matches!(&value.kind, Some(Kind::StructValue(it)) if it.fields.get(SIGNATURE) == Some(&SECRET.into()))
}

fn holds_secret(value: &Value) -> bool {
    match &value.kind {
        Some(Kind::StructValue(object)) => {
            is_secret(value) || object.fields.values().any(holds_secret)
        }
        Some(Kind::ListValue(list)) => list.values.iter().any(holds_secret),
        _ => false,
    }
}

fn unseal(value: &mut Value) {
    let is_secret = is_secret(value);
    match &mut value.kind {
        Some(Kind::StructValue(secret)) if is_secret => {
            *value = secret
                .fields
                .remove("value")
                .unwrap_or(Kind::NullValue(0).into());
            unseal(value);
        }
        Some(Kind::StructValue(object)) => object.fields.values_mut().for_each(unseal),
        Some(Kind::ListValue(list)) => list.values.iter_mut().for_each(unseal),
        _ => {}
    }
}

fn mark_like(tree: &mut Option<Struct>, model: &Option<Struct>) {
    if let (Some(tree), Some(model)) = (tree, model) {
        mark_fields(tree, model);
    }
}

/// A list may come back in another order, so one that held a secret is secret as a whole.
fn mark_fields(object: &mut Struct, model: &Struct) {
    for (name, value) in &mut object.fields {
        let Some(marked) = model
            .fields
            .get(name)
            .filter(|marked| holds_secret(marked) && !is_secret(value))
        else {
            continue;
        };
        match (&mut value.kind, &marked.kind) {
            (Some(Kind::StructValue(inner)), Some(Kind::StructValue(model)))
                if !is_secret(marked) =>
            {
                mark_fields(inner, model)
            }
            _ => *value = seal(std::mem::take(value)),
        }
    }
}
