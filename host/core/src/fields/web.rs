fields! {
    /// The `_id` of an Elasticsearch document.
    guarded ELASTIC_ID = "Elastic.Id";
    /// A request's own headers, as a JSON object.
    guarded HTTP_HEADERS = "Http.Headers";
    /// What the template of a request's URL reads in place of the body, as a JSON object.
    guarded HTTP_PATH_PARAMETERS = "Http.PathParameters";
}
