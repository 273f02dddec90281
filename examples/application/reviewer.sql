CREATE ROLE reviewer LOGIN;
GRANT USAGE ON SCHEMA couplet, couplet_data TO reviewer;
GRANT SELECT ON ALL TABLES IN SCHEMA couplet, couplet_data TO reviewer;
ALTER DEFAULT PRIVILEGES FOR ROLE shop_loader IN SCHEMA couplet, couplet_data GRANT SELECT ON TABLES TO reviewer;
GRANT SELECT ON products TO reviewer;
