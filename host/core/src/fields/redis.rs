fields! {
    /// The Redis key.
    guarded REDIS_KEY = "Redis.Key";
    /// The field of a Redis hash.
    guarded REDIS_HASH_FIELD = "Redis.HashField";
    /// The score in a Redis sorted set.
    plain REDIS_SET_SCORE = "Redis.SetScore";
    /// The longitude in a Redis geo set.
    plain REDIS_GEO_LONGITUDE = "Redis.GeoLongitude";
    /// The latitude in a Redis geo set.
    plain REDIS_GEO_LATITUDE = "Redis.GeoLatitude";
}
