//! The names that CEL has in Kubernetes 1.34.

/// Types, and the first parts of qualified names.
const GLOBALS: &str = "bool bytes double dyn format google int ip kubernetes list lists map net \
    null_type optional optional_type sets string strings type uint jsonpatch";

const FUNCTIONS: &str = "add allowed asApproximateFloat asInteger bool byte bytes charAt check cidr \
    compareTo contains containsCIDR containsIP date datetime distinct dns1035Label \
    dns1035LabelPrefix dns1123Label dns1123LabelPrefix dns1123Subdomain dns1123SubdomainPrefix \
    double duration dyn endsWith equivalent error errored escapeKey family fieldSelector find \
    findAll first flatten format getDate getDayOfMonth getDayOfWeek getDayOfYear getEscapedPath \
    getFullYear getHost getHostname getHours getMilliseconds getMinutes getMonth getPort getQuery \
    getScheme getSeconds group hasValue indexOf int intersects ip isCIDR isCanonical \
    isGlobalUnicast isGreaterThan isIP isInteger isLessThan isLinkLocalMulticast \
    isLinkLocalUnicast isLoopback isQuantity isSemver isSorted isURL isUnspecified join \
    labelSelector labelValue last lastIndexOf lowerAscii major masked matches max min minor name \
    named namespace none of ofNonZeroValue or orValue patch path prefixLength qualifiedName \
    quantity quote range reason replace resource reverse semver serviceAccount sign size slice \
    sort split startsWith string sub subresource substring sum timestamp trim type uint unwrap \
    unwrapOpt upperAscii uri url uuid validate value";

pub fn is_global(name: &str) -> bool {
    GLOBALS.split_whitespace().any(|known| known == name)
}

pub fn functions() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.split_whitespace()
}

/// For a macro that the parser leaves as a call, how many of its first arguments name variables.
pub fn variables_of_macro(name: &str) -> Option<usize> {
    match name {
        "optFlatMap" | "optMap" | "sortBy" => Some(1),
        "all" | "exists" | "existsOne" | "exists_one" => Some(2),
        "transformList" | "transformMap" | "transformMapEntry" => Some(2),
        _ => None,
    }
}
