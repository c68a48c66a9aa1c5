//! A user of the server, with a token for its API and a browser for its pages.

use portzero_tests::http::{Request, Response};
use portzero_tests::{Cloud, Run, Value};

pub const PASSWORD: &str = "correct-horse-battery";

pub struct Person<'c> {
    cloud: &'c Cloud<'c>,
    pub token: String,
    /// As a `Cookie` header has it.
    pub cookie: String,
}

impl<'c> Person<'c> {
    /// Is invited with these flags of `cloud user add`, and accepts.
    #[track_caller]
    pub fn join(cloud: &'c Cloud, name: &str, flags: &[&str]) -> Self {
        let cookie = cookie(&accept(cloud, &cloud.add_user(name, flags), PASSWORD));
        Person { cloud, token: cloud.create_token(name), cookie }
    }

    #[track_caller]
    pub fn log_in(&self) {
        self.cloud.world.portzero(&["login", "--server", &self.cloud.url, "--token", &self.token]).ok();
    }

    #[track_caller]
    pub fn api(&self, method: &str, target: &str, body: Value) -> Response {
        with_json(bearing(self.cloud, &self.token, method, target), &body).send()
    }

    #[track_caller]
    pub fn open(&self, target: &str) -> Response {
        self.cloud.request("GET", target).header("Cookie", &self.cookie).send()
    }

    /// The HTML of a page that must open.
    #[track_caller]
    pub fn read(&self, target: &str) -> String {
        let page = self.open(target);
        assert_eq!(page.status, 200, "{target}: {}", page.text());
        page.text()
    }

    #[track_caller]
    pub fn submit(&self, target: &str, fields: &str) -> Response {
        form(self.cloud, target, fields).header("Cookie", &self.cookie).send()
    }

    /// Submits a form that must lead on to another page.
    #[track_caller]
    pub fn accept(&self, team: &str) {
        self.change(&format!("/teams/{team}/invitation"), "accept=true");
    }

    pub fn change(&self, target: &str, fields: &str) {
        let response = self.submit(target, fields);
        assert!(response.status == 303 && !is_sent_to_sign_in(&response), "{fields}: {}", response.text());
    }
}

pub fn bearing(cloud: &Cloud, token: &str, method: &str, target: &str) -> Request {
    cloud.request(method, target).header("Authorization", &format!("Bearer {token}"))
}

pub fn with_json(request: Request, body: &Value) -> Request {
    request.header("Content-Type", "application/json").body(body.to_string())
}

pub fn with_fields(request: Request, fields: &str) -> Request {
    request.header("Content-Type", "application/x-www-form-urlencoded").body(fields)
}

/// As a browser sends it from the server's own page.
pub fn form(cloud: &Cloud, target: &str, fields: &str) -> Request {
    with_fields(cloud.request("POST", target).header("Origin", &cloud.url), fields)
}

#[track_caller]
pub fn accept(cloud: &Cloud, invitation: &str, password: &str) -> Response {
    form(cloud, invitation.strip_prefix(&cloud.url).unwrap(), &format!("password={password}")).send()
}

#[track_caller]
pub fn sign_in(cloud: &Cloud, name: &str, password: &str) -> Response {
    form(cloud, "/sign-in", &format!("name={name}&password={password}")).send()
}

#[track_caller]
pub fn cookie(response: &Response) -> String {
    let set = response.header("set-cookie").unwrap_or_else(|| panic!("no cookie with {}", response.text()));
    set.split(';').next().unwrap().to_owned()
}

pub fn is_sent_to_sign_in(response: &Response) -> bool {
    response.header("location").is_some_and(|location| location.starts_with("/sign-in?"))
}

#[track_caller]
pub fn between<'t>(text: &'t str, before: &str, after: &str) -> &'t str {
    let rest = text.split_once(before).unwrap_or_else(|| panic!("no {before} in {text}")).1;
    rest.split(after).next().unwrap()
}
