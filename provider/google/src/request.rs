//! One call to an API, before it is sent.

use reqwest::Method;
use serde_json::Value as Json;

use crate::endpoints::Api;
use crate::links;

#[derive(Clone)]
pub struct Request {
    pub(crate) api: Api,
    pub(crate) method: Method,
    /// Percent-encoded, and relative to the API's base.
    pub(crate) path: String,
    pub(crate) query: Vec<(&'static str, String)>,
    pub(crate) body: Option<Json>,
    pub(crate) mutates: bool,
    pub(crate) is_long_poll: bool,
    pub(crate) location: Option<String>,
    pub(crate) new_account: Option<String>,
}

pub fn new_request_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// How many segments the path has up to and with the name of its collection.
fn collection_length(path: &str) -> Option<usize> {
    match path.strip_prefix("projects/")?.split('/').nth(1)? {
        "serviceAccounts" => Some(3),
        "global" => Some(4),
        "zones" | "regions" | "locations" => Some(5),
        _ => None,
    }
}

impl Request {
    fn new(api: Api, method: Method, link: &str, body: Option<Json>) -> Request {
        Request {
            api,
            mutates: method != Method::GET,
            method,
            path: links::encode_path(link),
            query: Vec::new(),
            body,
            is_long_poll: false,
            location: None,
            new_account: None,
        }
    }

    pub fn get(api: Api, link: &str) -> Request {
        Request::new(api, Method::GET, link, None)
    }

    pub fn post(api: Api, link: &str) -> Request {
        Request::new(api, Method::POST, link, None)
    }

    pub fn put(api: Api, link: &str, body: Json) -> Request {
        Request::new(api, Method::PUT, link, Some(body))
    }

    pub fn patch(api: Api, link: &str, body: Json) -> Request {
        Request::new(api, Method::PATCH, link, Some(body))
    }

    pub fn delete(api: Api, link: &str) -> Request {
        Request::new(api, Method::DELETE, link, None)
    }

    pub(crate) fn wait_for(operation: &str) -> Request {
        Request {
            is_long_poll: true,
            ..Request::post(Api::Compute, &format!("{operation}/wait")).reading()
        }
    }

    pub fn body(mut self, body: Json) -> Request {
        self.body = Some(body);
        self
    }

    pub fn json(&self) -> &Json {
        self.body.as_ref().unwrap_or(&Json::Null)
    }

    pub fn json_mut(&mut self) -> &mut Json {
        self.body.get_or_insert_default()
    }

    pub fn query(mut self, name: &'static str, value: impl ToString) -> Request {
        self.query.retain(|(other, _)| *other != name);
        self.query.push((name, value.to_string()));
        self
    }

    /// A parameter that is given once for each value.
    pub fn query_each(mut self, name: &'static str, values: &[&str]) -> Request {
        self.query
            .extend(values.iter().map(|value| (name, (*value).into())));
        self
    }

    /// Sends the request to the API's endpoint for one zone or region.
    pub fn at(mut self, location: &str) -> Request {
        self.location = (location != "global").then(|| location.into());
        self
    }

    /// For a POST that changes nothing.
    pub fn reading(mut self) -> Request {
        self.mutates = false;
        self
    }

    /// For the request that makes a service account. For some minutes after it, a call that Google refuses for
    /// want of that account is tried again.
    pub fn making_account(mut self, email: &str) -> Request {
        self.new_account = Some(email.into());
        self
    }

    /// Whether Google answers with an operation, and not with the result.
    pub(crate) fn starts_operation(&self) -> bool {
        ![Api::Iam, Api::Projects].contains(&self.api) && !self.path.ends_with("/setIamPolicy")
    }

    pub(crate) fn has_id(&self) -> bool {
        self.query.iter().any(|(name, _)| *name == "requestId")
    }

    /// Whether it could do harm if the read that it was built from is old.
    pub(crate) fn needs_fresh_read(&self) -> bool {
        let body = self.json();
        let is_guarded = [
            &body["fingerprint"],
            &body["labelFingerprint"],
            &body["policy"]["etag"],
        ]
        .iter()
        .any(|it| it.is_string());
        self.mutates && !is_guarded
    }

    fn is_to_collection(&self) -> bool {
        collection_length(&self.path) == Some(self.path.split('/').count())
    }

    /// For the GET of one resource: the list of its collection, and its name.
    pub fn as_entry(&self) -> Option<(Request, &str)> {
        let (collection, name) = self.path.rsplit_once('/')?;
        let list = Request {
            path: collection.into(),
            ..self.clone()
        };
        let is_plain =
            self.method == Method::GET && self.query.iter().all(|(name, _)| *name == "view");
        (is_plain && list.is_to_collection()).then_some((list, name))
    }

    pub fn api(&self) -> Api {
        self.api
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether it goes to the resource at `link`, or to one of its methods.
    pub fn is_about(&self, link: &str) -> bool {
        (self.path.strip_prefix(&links::encode_path(link)))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Makes every retry of this request a repeat that Google ignores, if the method allows that.
    pub(crate) fn with_id(self, request_id: &str) -> Request {
        let takes_id = match self.api {
            Api::Compute => {
                let is_global_labels =
                    self.path.contains("/global/") && self.path.ends_with("/setLabels");
                let without = [
                    "setIamPolicy",
                    "applyUpdatesToInstances",
                    "deletePerInstanceConfigs",
                ];
                !is_global_labels && !without.contains(&links::last_segment(&self.path))
            }
            Api::Tpu => {
                let is_custom_method = links::last_segment(&self.path).contains(':');
                self.method != Method::PATCH && !is_custom_method
            }
            _ => false,
        };
        match takes_id {
            true => self.query("requestId", request_id),
            false => self,
        }
    }
}

/// For the log: what is called and which fields are sent, but none of their values.
impl std::fmt::Display for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        for (index, (name, value)) in self.query.iter().enumerate() {
            write!(f, "{}{name}={value}", if index == 0 { '?' } else { '&' })?;
        }
        if let Some(Json::Object(body)) = &self.body {
            let fields: Vec<&str> = body.keys().map(String::as_str).collect();
            write!(f, " {{{}}}", fields.join(", "))?;
        }
        Ok(())
    }
}
