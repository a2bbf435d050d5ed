use axum::Router;
use axum::response::Html;
use axum::routing::get;
use opkit_test_harness::browser::{Browser, ColorScheme, role};

async fn serve_form_in_a_sandboxed_frame() -> String {
    let outer =
        r#"<h1 style="margin: 90px">Outside</h1><iframe sandbox="allow-scripts" src="/form"></iframe>"#;
    let routes =
        Router::new().route("/", get(Html(outer))).route("/form", get(Html(include_str!("pages/form.html"))));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, routes).await });
    url
}

#[tokio::test]
async fn acts_by_role_and_name_inside_a_sandboxed_frame() {
    let browser = Browser::launch().await.unwrap();
    let page = browser.open(&serve_form_in_a_sandboxed_frame().await).await.unwrap();

    page.fill("Guest", "Zoë <b>").await.unwrap();
    page.select("Seats", "Two").await.unwrap();
    page.click(role("button", "Book")).await.unwrap();
    let frame = page.wait_for_text("Zoë <b> books 2, by a real click").await.unwrap();
    page.fill("Guest", "").await.unwrap();
    page.press("x").await.unwrap();
    page.press("Enter").await.unwrap();
    page.wait_for_text("x books 2").await.unwrap();
    page.wait_for_no_text("Zoë").await.unwrap();
    assert!(!page.text().await.contains("Hidden"));

    assert_eq!(page.evaluate_in(&frame, "Promise.resolve(0.1 + 0.4)").await.unwrap(), 0.5);
    page.set_color_scheme(ColorScheme::Dark).await.unwrap();
    assert_eq!(page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches").await.unwrap(), true);
    assert!(page.screenshot().await.unwrap().starts_with(b"\x89PNG"));

    assert_eq!(page.errors(), [""; 0]);
    page.click("Book and break").await.unwrap();
    page.wait_for_text("Broken").await.unwrap();
    assert!(page.errors()[0].starts_with("Error: on purpose"), "{:?}", page.errors());

    page.reload().await.unwrap();
    page.wait_for("Book").await.unwrap();
    assert!(!page.text().await.contains("Broken"));
}
